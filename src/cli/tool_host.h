// The Python process that runs the tools of `--tools FILE.py`, outside every sandbox.
#ifndef STOCKADE_CLI_TOOL_HOST_H_
#define STOCKADE_CLI_TOOL_HOST_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "cli/python_helper.h"
#include "sandbox/owner.h"

namespace stockade {

class ToolHost {
 public:
  // As Sandbox::Return takes them.
  using Done = std::function<void(bool ok, std::string result)>;

  // Waits until the file has been loaded. `on_lost` comes if the process ends: the calls that were
  // open then stay unanswered, and later ones fail. `loop` must outlive this.
  static Result<std::unique_ptr<ToolHost>> Start(EventLoop& loop, const std::string& path,
                                                 std::function<void()> on_lost);

  // Use Start.
  explicit ToolHost(EventLoop& loop) : loop_(loop) {}

  // The array of docs/protocols.md.
  const Json& tools() const { return tools_; }
  const std::optional<Failure>& lost() const { return lost_; }

  // `done` comes from the event loop.
  void Call(const ToolRequest& request, Done done);

 private:
  EventLoop& loop_;
  std::unique_ptr<PythonHelper> helper_;
  Json tools_;
  std::map<int64_t, Done> open_;
  int64_t calls_ = 0;
  std::optional<Failure> lost_;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_TOOL_HOST_H_
