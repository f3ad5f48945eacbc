#include "serve/owner_surroundings.h"

#include <utility>

namespace stockade {

void OwnerSurroundings::Replace(const Json& variables) {
  Variables replaced;
  if (variables.object() != nullptr) {
    for (const auto& [name, value] : *variables.object()) replaced[name] = value.StringOr("");
  }
  SetVariables(std::move(replaced));
  ++generation_;
  answers_.clear();
}

Result<std::string> OwnerSurroundings::Ask(const Command& command) const {
  if (const auto found = answers_.find(command); found != answers_.end()) return found->second;
  if (!lacking_) lacking_ = command;
  return Failure{ErrorCode::kPolicy, "it has not been asked yet"};
}

Task<bool> OwnerSurroundings::LearnWhatLacked() {
  const std::optional<Command> command = std::exchange(lacking_, std::nullopt);
  if (!command) {
    answers_.clear();
    co_return false;
  }
  if (!retries_.contains(*command)) tasks_.Add(Learn(*command));
  Callback answered([&](auto wake) { retries_[*command].push_back(std::move(wake)); });
  co_await answered;
  co_return true;
}

Task<Status> OwnerSurroundings::Learn(Command command) {
  const int64_t generation = generation_;
  const Result<std::string> answer = co_await AskOn(loop_, command);
  const auto waiting = retries_.extract(command);
  for (const auto& retry : waiting.mapped()) {
    // Each time, as the retry before may have had it forgotten.
    answers_.insert_or_assign(command, answer);
    retry();
    if (generation != generation_) answers_.erase(command);
  }
  co_return Status();
}

}  // namespace stockade
