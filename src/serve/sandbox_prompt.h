#ifndef STOCKADE_SERVE_SANDBOX_PROMPT_H_
#define STOCKADE_SERVE_SANDBOX_PROMPT_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/result.h"
#include "base/task.h"
#include "gate/prompt.h"
#include "sandbox/sandbox.h"

namespace stockade {

// Writes the text for a model, from what a sandbox's tiers really have on this host. A tier that
// cannot start offers nothing, and the shell's prompt then fails with its reason.
class SandboxPrompt final : private Cell::Listener {
 public:
  // Comes from the event loop, and may destroy this. The sandbox need not last until then.
  using Done = std::function<void(Result<std::string>)>;

  SandboxPrompt(const Sandbox& sandbox, Language language, Done done);

 private:
  void Describe();
  void OnDescribed(Result<std::shared_ptr<const Abilities>> abilities);
  void Accept();
  void Next();

  Status OnMessage(Message message) override;
  void OnReady(const Json& /*controls*/) override { Accept(); }
  void OnLost(const Failure& why) override;

  std::shared_ptr<const void> alive_ = std::make_shared<char>();
  std::vector<Launcher*> tiers_;
  std::shared_ptr<const Profile> profile_;
  Language language_;
  Done done_;
  size_t index_ = 0;
  std::shared_ptr<const Abilities> abilities_;  // Of the tier at `index_`.
  std::unique_ptr<Cell> trial_;
  Offer offer_;
  std::optional<Failure> failure_;
};

// The same, for a task. The sandbox need only last until the task has started.
Task<Result<std::string>> PromptFor(const Sandbox& sandbox, Language language);

}  // namespace stockade

#endif  // STOCKADE_SERVE_SANDBOX_PROMPT_H_
