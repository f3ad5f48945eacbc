// The runner of Python or JavaScript, which speaks the guest's messages on its descriptor 3.
#ifndef STOCKADE_AGENT_INTERPRETER_H_
#define STOCKADE_AGENT_INTERPRETER_H_

#include <string>

#include "agent/guest_message.h"
#include "agent/runner.h"

namespace stockade::agent {

class Interpreter final : public Runner {
 public:
  Interpreter(const Commons& commons, std::function<void(Ending)> on_end, std::string language)
      : Runner(commons, std::move(on_end)), language_(std::move(language)) {}

  void Interrupt() override;

 private:
  Result<Command> Prepare(const Descriptors& descriptors) override;
  Status Deliver(Message order) override;
  Status OnData(std::string_view bytes) override;
  Ending OnExit(int status) override;

  std::string language_;
  MessageReader reader_{kMaxMessageFromGuest};
  bool set_up_ = false;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_INTERPRETER_H_
