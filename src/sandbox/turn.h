// What waits for a sandbox to be free: a run, a reset, a fork, or a process that may need another
// tier.
#ifndef STOCKADE_SANDBOX_TURN_H_
#define STOCKADE_SANDBOX_TURN_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <variant>

#include "base/event_loop.h"
#include "base/result.h"
#include "sandbox/deliver.h"
#include "sandbox/needs.h"
#include "sandbox/owner.h"
#include "sandbox/process_service.h"

namespace stockade {

struct ResetRequest {
  std::function<void(Status)> on_done;
};

class Sandbox;

struct ForkRequest {
  std::function<Sandbox*()> child;      // Null once that is closed.
  std::function<void(Status)> on_done;  // Only for a failure.
};

struct ProcessStart {
  Packet request;
  ProcessService::Done on_done;
};

using Turn = std::variant<RunRequest, ResetRequest, ForkRequest, ProcessStart>;

inline void Fail(EventLoop& loop, Turn turn, const Failure& why) {
  std::visit([&](auto& request) { Deliver(loop, std::move(request.on_done), why); }, turn);
}

inline Needs NeedsOf(const Turn& turn) {
  if (const auto* run = std::get_if<RunRequest>(&turn)) return ScanNeeds(run->code, run->language);
  return std::holds_alternative<ProcessStart>(turn) ? ScanNeeds("", Language::kShell) : Needs();
}

// Whether guest code may compute in it.
inline bool Computes(const Turn& turn) {
  return std::holds_alternative<RunRequest>(turn) || std::holds_alternative<ForkRequest>(turn);
}

// Whether it is the run with that tag; without one, any run.
inline bool IsRun(const Turn& turn, std::optional<int64_t> tag) {
  const auto* run = std::get_if<RunRequest>(&turn);
  return run != nullptr && tag.value_or(run->tag) == run->tag;
}

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_TURN_H_
