// The writing end of a hash-chained log. docs/audit.md has the format.
#ifndef STOCKADE_GATE_AUDIT_LOG_H_
#define STOCKADE_GATE_AUDIT_LOG_H_

#include <memory>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/json.h"
#include "base/result.h"

namespace stockade {

// Any number of sandboxes may share one AuditLog, and any number of those, in any processes, one
// file. Every failure is kAudit.
class AuditLog {
 public:
  // Opens the file, or creates it with mode 0600. An empty path gives a log that only numbers and
  // chains its records; make one of those for each sandbox, as it costs nothing.
  static Result<std::shared_ptr<AuditLog>> Open(const std::string& path);

  virtual ~AuditLog() = default;

  // Finds out whether the log can be continued, and makes its file again if that is gone.
  virtual Status Check() { return {}; }

  // Writes one record and returns its line, without the newline. `details` is an object (or null)
  // that has none of the keys version, seq, time, sandbox, event and prev.
  virtual Result<std::string> Append(WallTime time, std::string_view sandbox,
                                     std::string_view event, const Json& details) = 0;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_AUDIT_LOG_H_
