// What the owner of a sandbox asks of it, and how the sandbox calls back.
//
// `on_done` comes from the event loop and may do anything. The other callbacks come in the middle
// of the sandbox's work: they must not call it or destroy it, but may post work that does.
#ifndef STOCKADE_SANDBOX_OWNER_H_
#define STOCKADE_SANDBOX_OWNER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"
#include "sandbox/language.h"
#include "sandbox/run_report.h"

namespace stockade {

struct ToolRequest {
  int64_t run_tag = 0;
  int64_t call = 0;  // For Sandbox::Return and Sandbox::Decide.
  std::string_view tool;
  std::string_view arguments;  // A JSON object.
  // For an approval: whether the sandbox's own policy asks for it, and whether Policy::outer does.
  bool own_rule_asks = true;
  bool outer_rule_asks = false;
};

// A run's place in a server's queue, and then among the runs that go on. Destroying it gives it up.
class Ticket {
 public:
  virtual ~Ticket() = default;
  // Nothing while it waits.
  virtual std::optional<Status> outcome() const = 0;
};

struct Owner {
  std::function<void(const ToolRequest&)> on_call;     // Needed if there are tools.
  std::function<void(const ToolRequest&)> on_approve;  // Without it, approval is denied.
  std::function<void(std::string_view line)> on_event;
  std::function<void(const RunReport&)> on_report;  // For each run that has started.
  // If set, a run starts only with a ticket. Unless the outcome is known at once, `on_outcome`
  // comes from the event loop, and never after the ticket is destroyed.
  std::function<std::unique_ptr<Ticket>(std::function<void()> on_outcome)> queue;
};

enum class OutputStream : uint8_t { kStdout, kStderr };

struct RunRequest {
  int64_t tag = 0;  // The owner's own name for the run.
  Language language = Language::kPython;
  std::string code;
  std::string inputs;  // A JSON object, or empty.
  std::string stdin_bytes;
  std::optional<Duration> timeout;  // Capped by one that the policy states.
  // A held process, which is run in place of the code. `code` then only describes it in the log.
  std::optional<int64_t> process;
  // Gets the first `limits.output` bytes.
  std::function<void(OutputStream, std::string_view)> on_output;
  // Called exactly once. A failure is the caller's or Stockade's, never the guest's.
  std::function<void(Result<RunReport>)> on_done;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_OWNER_H_
