// The runner of bash. A shell cannot be kept from exiting, so one that does hands over its state as
// a script, and the next one starts with that. docs/shell.md has the protocol.
#ifndef STOCKADE_AGENT_SHELL_H_
#define STOCKADE_AGENT_SHELL_H_

#include <optional>
#include <string>

#include "agent/runner.h"

namespace stockade::agent {

class Shell final : public Runner {
 public:
  using Runner::Runner;

  void Interrupt() override;
  void Explain(Ending& ending) const override;

 private:
  Result<Command> Prepare(const Descriptors& descriptors) override;
  Status Deliver(Message order) override;
  Status OnData(std::string_view bytes) override;
  Status OnReport(std::string_view report);
  Ending OnExit(int status) override;

  Fd script_;
  Fd nothing_;
  std::string report_;
  std::optional<std::string> state_;
  bool begun_ = false;
  int exit_code_ = 0;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_SHELL_H_
