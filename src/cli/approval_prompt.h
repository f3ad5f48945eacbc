// Asks the person at the controlling terminal whether a call may go ahead.
#ifndef STOCKADE_CLI_APPROVAL_PROMPT_H_
#define STOCKADE_CLI_APPROVAL_PROMPT_H_

#include <functional>
#include <memory>

#include "base/clock.h"
#include "cli/console.h"
#include "sandbox/owner.h"

namespace stockade {

class ApprovalPrompt {
 public:
  // Null without a controlling terminal, or in one of its background jobs.
  static std::unique_ptr<ApprovalPrompt> Open(Console& console, Duration limit);

  struct Terminal;
  ApprovalPrompt(Console& console, Duration limit, std::shared_ptr<const Terminal> terminal);
  ApprovalPrompt(const ApprovalPrompt&) = delete;
  ApprovalPrompt& operator=(const ApprovalPrompt&) = delete;
  // Withdraws the questions that are open.
  ~ApprovalPrompt();

  // Questions take turns. One that is withdrawn, or outlasts the limit, gets no call back.
  void Ask(const ToolRequest& request, std::function<void(bool approved)> on_answer);

 private:
  Console& console_;
  Duration limit_;
  std::shared_ptr<const Terminal> terminal_;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_APPROVAL_PROMPT_H_
