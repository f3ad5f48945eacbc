#include "agent/write_back.h"

#include <utility>

namespace stockade::agent {

void WriteBack::Flush(Done done) {
  if (!copies_.AnyWritable()) return done(std::nullopt);
  waiting_.push_back(std::move(done));
  Advance();
}

void WriteBack::OnCopy(const Message& message) {
  copies_.Apply(message.body);
  if (message.id == CopyStep::kBegin) round_asked_ = true;
  if (message.id == CopyStep::kEnd) {
    uplink_.Send({MessageKind::kCopied, CopyStep::kEnd, copies_.Finish()});
    busy_ = false;
  }
  Advance();
}

void WriteBack::Advance() {
  if (busy_ || (!round_asked_ && waiting_.empty())) return;
  busy_ = true;
  if (std::exchange(round_asked_, false)) {
    uplink_.Send({MessageKind::kCopied, CopyStep::kBegin});
  } else {
    tasks_.Start(Work(std::exchange(waiting_, {})));
  }
}

Task<Status> WriteBack::Work(std::vector<Done> served) {
  Reconciler reconciler(copies_, host_);
  const std::optional<Refusal> refusal = co_await reconciler.Run();
  if (refusal) uplink_.Send({MessageKind::kCopied, CopyStep::kStale, "", reconciler.stale()});
  for (const Done& done : served) done(refusal);
  busy_ = false;
  Advance();
  co_return Status();
}

}  // namespace stockade::agent
