#include "cli/top_question.h"

#include <chrono>
#include <utility>

#include "base/text.h"

namespace stockade::top {
namespace {

constexpr Duration kPatience = std::chrono::seconds(3);
constexpr size_t kMaxAnswer = size_t{64} << 20U;

}  // namespace

Question::Question(EventLoop& loop, Fd socket, std::string_view request, Listener listener)
    : connection_(loop, std::move(socket), [this](std::string_view bytes) { OnData(bytes); }),
      patience_(loop),
      on_answer_(std::move(listener.on_answer)) {
  connection_.Write(Concat(request, '\n'));
  patience_.Set(kPatience, std::move(listener.on_late));
}

void Question::OnData(std::string_view bytes) {
  if (!on_answer_) return;
  answer_ += bytes;
  if (!bytes.empty() && !bytes.ends_with('\n') && answer_.size() < kMaxAnswer) return;
  patience_.Cancel();
  const Result<Json> answer = Json::Parse(answer_);
  std::exchange(on_answer_, nullptr)(answer.ok() ? *answer : Json());
}

}  // namespace stockade::top
