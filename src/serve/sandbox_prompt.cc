#include "serve/sandbox_prompt.h"

#include <utility>

#include "base/waiting.h"

namespace stockade {

SandboxPrompt::SandboxPrompt(const Sandbox& sandbox, Language language, Done done)
    : tiers_(sandbox.tiers()),
      profile_(sandbox.profile()),
      language_(language),
      done_(std::move(done)) {
  Describe();
}

void SandboxPrompt::Describe() {
  tiers_[index_]->Describe(profile_, [this, alive = std::weak_ptr(alive_)](auto abilities) {
    if (!alive.expired()) OnDescribed(std::move(abilities));
  });
}

void SandboxPrompt::OnDescribed(Result<std::shared_ptr<const Abilities>> abilities) {
  if (!abilities.ok()) return OnLost(abilities.failure());
  abilities_ = *std::move(abilities);
  if (!abilities_->processes) return Next();
  if (index_ == 0) return Accept();
  // Only starting a tier shows that this host allows it. Nothing runs there.
  auto trial = tiers_[index_]->Launch(profile_, {}, *this);
  if (!trial.ok()) return OnLost(trial.failure());
  trial_ = *std::move(trial);
}

void SandboxPrompt::Accept() {
  offer_.processes = true;
  offer_.node = offer_.node || abilities_->node;
  offer_.python_modules.insert(abilities_->python_modules.begin(),
                               abilities_->python_modules.end());
  Next();
}

void SandboxPrompt::OnLost(const Failure& why) {
  failure_ = why;
  Next();
}

Status SandboxPrompt::OnMessage(Message /*message*/) {
  return Failure{ErrorCode::kProtocol, "a message came outside any run"};
}

void SandboxPrompt::Next() {
  trial_.reset();
  if (++index_ < tiers_.size()) return Describe();
  const Done done = std::move(done_);
  if (language_ == Language::kShell && !offer_.processes && failure_) return done(*failure_);
  done(Prompt(profile_->policy, *profile_->toolset, NameOf(language_), offer_));
}

Task<Result<std::string>> PromptFor(const Sandbox& sandbox, Language language) {
  STOCKADE_CO_CHECK(sandbox.CheckRuns(language));
  std::optional<SandboxPrompt> writer;
  auto writing = Awaiting<Result<std::string>>(
      [&](auto done) { writer.emplace(sandbox, language, std::move(done)); });
  co_return co_await writing;
}

}  // namespace stockade
