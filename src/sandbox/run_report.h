// How a run ended, and what it did.
#ifndef STOCKADE_SANDBOX_RUN_REPORT_H_
#define STOCKADE_SANDBOX_RUN_REPORT_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/figures.h"
#include "base/json.h"
#include "gate/denial.h"
#include "gate/redactor.h"
#include "policy/policy.h"

namespace stockade {

enum class RunStatus : uint8_t { kError, kOk, kDenied, kTimeout, kLimit, kKilled, kCancelled };

std::string_view NameOf(RunStatus status);

struct RunError {
  std::string type;
  std::string message;
  std::string traceback;

  Json ToJson() const;
};

struct ToolCallSummary {
  std::string tool;
  Json arguments;
  std::string_view outcome;  // A literal: ok, error, denied or unknown.
};

// A rich output, such as a plot.
struct Display {
  std::string mime;
  std::string data;

  Json ToJson() const;
};

struct Usage {
  double wall_ms = 0;
  double cpu_ms = 0;
  int64_t peak_memory_bytes = 0;
  int64_t syscalls = 0;
  bool memory_by_host = false;  // Or else it is the far end's word. Not in the JSON.
  Figures figures;

  Json ToJson() const;
};

struct RunReport {
  // A result lists this many denials, tool calls and files, and counts the rest. The log has all.
  static constexpr size_t kMaxListed = 10'000;
  static constexpr size_t kMaxDisplays = 1000;
  static constexpr size_t kMaxDisplayBytes = size_t{64} << 20U;
  static constexpr size_t kMaxDenialBytes = size_t{8} << 20U;

  RunStatus status = RunStatus::kError;
  Json value;
  std::string stdout_bytes;
  std::string stderr_bytes;
  size_t dropped_bytes = 0;
  // The guest's own, or 124 (time-out), 126 (denied), 130 (cancelled) or 137 (limit, killed).
  int64_t exit_code = 0;
  std::optional<RunError> error;
  std::vector<Denial> denials;
  size_t denial_bytes = 0;
  std::vector<ToolCallSummary> tool_calls;
  std::set<std::string> files;
  std::vector<Display> displays;
  size_t display_bytes = 0;
  std::vector<std::string> left_behind;  // What a move before this run could not carry.
  size_t unlisted = 0;
  Tier tier = Tier::kWasm;
  Usage usage;
  bool state_lost = false;
  bool was_runaway = false;    // The monitor killed it. Not in the JSON.
  bool never_started = false;  // No guest has had a say in it. Not in the JSON.

  // Sets the status with its error and its usual exit code.
  void Fail(RunStatus failed, RunError why);
  void AddDenial(Denial denial);
  void AddFile(std::string path);
  void AddDisplay(Display display);
  // For the listed files under a folder that has been renamed.
  void MoveFiles(const std::string& from, const std::string& to);
  // Everything but the output, which must be redacted before it is cut.
  void Redact(const Redactor& redactor);

  // What `--json` prints and `Result.to_dict()` returns.
  Json ToJson() const;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_RUN_REPORT_H_
