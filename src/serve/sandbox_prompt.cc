#include "serve/sandbox_prompt.h"

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "gate/prompt.h"

namespace stockade {
namespace {

struct Survey {
  std::vector<Launcher*> unasked;
  std::shared_ptr<const Profile> profile;
  Language language;
  std::function<void(Result<std::string>)> done;
  Offer offer;
  std::optional<Failure> failure;
};

void Continue(Survey survey) {
  const std::shared_ptr<const Profile> profile = survey.profile;
  if (survey.unasked.empty()) {
    if (survey.language == Language::kShell && !survey.offer.processes && survey.failure) {
      return survey.done(*survey.failure);
    }
    return survey.done(
        Prompt(profile->policy, *profile->toolset, NameOf(survey.language), survey.offer));
  }
  Launcher* const launcher = survey.unasked.back();
  survey.unasked.pop_back();
  launcher->Describe(profile, [survey = std::move(survey)](
                                  Result<std::shared_ptr<const Abilities>> described) mutable {
    if (!described.ok()) {
      survey.failure = described.failure();
    } else if (const Abilities& has = **described; has.processes) {
      survey.offer.processes = true;
      survey.offer.node = survey.offer.node || has.node;
      survey.offer.python_modules.insert(has.python_modules.begin(), has.python_modules.end());
    }
    Continue(std::move(survey));
  });
}

}  // namespace

void WritePrompt(const Sandbox& sandbox, Language language,
                 std::function<void(Result<std::string>)> done) {
  Continue({sandbox.tiers(), sandbox.profile(), language, std::move(done)});
}

}  // namespace stockade
