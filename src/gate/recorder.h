#ifndef STOCKADE_GATE_RECORDER_H_
#define STOCKADE_GATE_RECORDER_H_

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "base/figures.h"
#include "base/json.h"
#include "base/result.h"
#include "gate/audit_log.h"

namespace stockade {

// One sandbox's pen in the audit log, and its memory of what it wrote last.
class Recorder {
 public:
  using Listener = std::function<void(std::string_view line)>;

  // The newest record is kept whatever its size.
  static constexpr size_t kMaxKeptRecords = 1000;
  static constexpr size_t kMaxKeptBytes = size_t{1} << 20U;

  // `sandbox` is its id in the log. `clock` must outlive the recorder.
  Recorder(std::shared_ptr<AuditLog> log, std::string sandbox, const Clock& clock);

  // Fails with kAudit, and then what was to be recorded must not happen.
  Status Record(std::string_view event, const Json& details = {});

  // From now on, no record holds any of these.
  void Hide(std::shared_ptr<const std::vector<std::string>> secrets) {
    secrets_ = std::move(secrets);
  }

  // Gets each record after it is written.
  void Listen(Listener listener) { listener_ = std::move(listener); }

  // The latest records, oldest first, as the text of a JSON array.
  std::string Latest() const;

  const std::string& sandbox() const { return sandbox_; }
  // The tool calls, connections, requests and denials among all that it has recorded.
  const Figures& counts() const { return counts_; }

 private:
  void Count(std::string_view event, const Json& details);

  std::shared_ptr<AuditLog> log_;
  std::string sandbox_;
  const Clock& clock_;
  Listener listener_;
  std::shared_ptr<const std::vector<std::string>> secrets_;
  std::list<std::string> kept_;
  size_t kept_bytes_ = 0;
  Figures counts_;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_RECORDER_H_
