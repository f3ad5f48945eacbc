// The machine that the supervisor runs on, as a policy sees it.
#ifndef STOCKADE_GATE_HOST_SURROUNDINGS_H_
#define STOCKADE_GATE_HOST_SURROUNDINGS_H_

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/event_loop.h"
#include "base/task.h"
#include "policy/surroundings.h"

namespace stockade {

class HostSurroundings : public Surroundings {
 public:
  using Variables = std::map<std::string, std::string>;

  HostSurroundings();  // With this process's environment.

  std::optional<std::string> Variable(const std::string& name) const override;
  Result<std::string> Read(const std::string& path) const override;
  // Blocks until the program ends, for at most a minute.
  Result<std::string> Ask(const std::vector<std::string>& command) const override;

 protected:
  void SetVariables(Variables variables) { variables_ = std::move(variables); }
  // The same as Ask, without blocking.
  Task<Result<std::string>> AskOn(EventLoop& loop, std::vector<std::string> command) const;

 private:
  Variables variables_;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_HOST_SURROUNDINGS_H_
