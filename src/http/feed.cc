#include "http/feed.h"

#include <chrono>

namespace stockade::http {

void Feed::Push(std::string_view bytes) {
  if (end_) return;
  unsent_ += bytes;
  changed_.Notify();
}

void Feed::End(Status status) {
  if (!end_) end_ = std::move(status);
  changed_.Notify();
}

void Feed::Produce(Task<Status> task) { producer_.Start(EndWith(std::move(task))); }

Task<Status> Feed::EndWith(Task<Status> task) {
  End(co_await task);
  co_return Status();
}

Task<Status> Feed::Begun() {
  while (unsent_.empty() && !end_) co_await changed_.Wait();
  co_return unsent_.empty() ? *end_ : Status();
}

Task<Result<std::string>> Feed::Next() {
  std::optional<Timer> silence;
  if (unsent_.empty() && !heartbeat_.empty()) {
    silence.emplace(loop_).Set(std::chrono::seconds(20), [this] { Push(heartbeat_); });
  }
  STOCKADE_CO_CHECK(co_await Begun());
  co_return std::exchange(unsent_, {});
}

Reply Streamed(std::shared_ptr<Feed> feed, std::string type) {
  return {.type = std::move(type),
          .headers = {{"X-Accel-Buffering", "no"}},
          .more = [feed = std::move(feed)] { return feed->Next(); }};
}

}  // namespace stockade::http
