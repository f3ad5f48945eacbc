#include "tiers/linux/warm_up.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "sandbox/ending.h"
#include "wire/byte_stream.h"

namespace stockade {
namespace {

constexpr Duration kLeastTimeLimit = std::chrono::minutes(5);

}  // namespace

WarmUp::WarmUp(EventLoop& loop, Cell& agent, const Limits& limits, Language language,
               OnSnapshot on_snapshot, std::function<void(Outcome)> done)
    : agent_(agent),
      limits_(limits),
      on_snapshot_(std::move(on_snapshot)),
      done_(std::move(done)),
      timer_(loop) {
  agent_.Send({MessageKind::kStart, 0, Json(Json::Object{{"language", NameOf(language)}}).Dump()});
  agent_.Send({MessageKind::kWarm});
  const Duration allowed = std::max(kLeastTimeLimit, limits.timeout.value);
  timer_.Set(allowed, [this, allowed] {
    const RunError late{"Timeout",
                        Concat("the interpreter was not ready after ", FormatDuration(allowed))};
    std::exchange(done_, nullptr)({.error = late, .timed_out = true});
  });
}

Status WarmUp::OnMessage(Message message) {
  if (message.kind == MessageKind::kDisplay && on_snapshot_) return on_snapshot_(message.body);
  if (message.kind == MessageKind::kConnect) {
    agent_.Accept(message.id).reset();
  } else if (message.kind == MessageKind::kDone) {
    answer_ = std::move(message);
  } else if (message.kind == MessageKind::kEnded) {
    STOCKADE_TRY(const Json ended, Json::Parse(message.head));
    std::string said = answer_ ? Abbreviate(std::exchange(answer_->body, {}), 500) : "";
    RunReport report;
    ReadEnding(ended, std::move(answer_), limits_, report);
    std::exchange(done_,
                  nullptr)({report.error, !ended["crash"].is_null(), false, std::move(said)});
  }
  return {};
}

}  // namespace stockade
