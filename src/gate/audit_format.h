// What the writer and the readers of an audit log agree on. docs/audit.md describes it.
#ifndef STOCKADE_GATE_AUDIT_FORMAT_H_
#define STOCKADE_GATE_AUDIT_FORMAT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/json.h"
#include "base/result.h"

namespace stockade {

constexpr int64_t kAuditVersion = 1;
constexpr size_t kMaxAuditLine = size_t{256} << 20U;

// A line that was cut short is closed with kTornMark, and then named by a kRecoverEvent record.
constexpr std::string_view kTornMark = "<torn>";
constexpr std::string_view kRecoverEvent = "audit.recover";
constexpr size_t kMaxTornLines = 1000;  // In a row.

// The end of a chain.
struct AuditHead {
  int64_t seq = 0;
  std::string hash = std::string(64, '0');
};

// The line, without its newline, of the record that follows `head`; moves `head` on to it.
std::string ChainRecord(AuditHead& head, WallTime time, std::string_view sandbox,
                        std::string_view event, const Json& details);

// Fails with kAudit unless `line` is an object with this version and the fields of the chain.
Result<Json> ParseRecord(std::string_view line);

// Whether a line that is no record is one that a crash or a full disk leaves behind. `ended` says
// whether a newline follows it.
bool IsTorn(std::string_view line, bool ended);

// As a record has it: RFC 3339, in UTC.
std::string FormatTime(WallTime time);

}  // namespace stockade

#endif  // STOCKADE_GATE_AUDIT_FORMAT_H_
