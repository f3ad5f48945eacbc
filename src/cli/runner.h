// Runs each piece of code in a sandbox of its own, all with one policy and one set of tools.
#ifndef STOCKADE_CLI_RUNNER_H_
#define STOCKADE_CLI_RUNNER_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "base/event_loop.h"
#include "base/result.h"
#include "cli/sandbox_options.h"
#include "cli/tool_host.h"
#include "sandbox/supervisor.h"
#include "serve/equipment.h"
#include "serve/operator_listener.h"

namespace stockade {

class Runner {
 public:
  using Approver = std::function<void(const ToolRequest&, std::function<void(bool)> on_answer)>;

  // Loads the policy and the tools, and starts its MCP servers.
  // With `linux_only`, sandboxes do not start in WASM just to move at once.
  static Result<std::unique_ptr<Runner>> Make(EventLoop& loop, const SandboxOptions& options,
                                              bool linux_only = false);

  // `on_done` comes once the sandbox is closed, and only if this succeeds. Its failure is kInvalid
  // if the request itself is at fault.
  Status Submit(RunRequest request, const Approver& approver = nullptr);
  void CancelAll();

  // The steps of Submit, for a caller that does more in the sandbox. Find is null once it is
  // closed.
  Result<int64_t> Open(const Approver& approver);
  Sandbox* Find(int64_t number);
  Result<RunReport> Close(int64_t number, Result<RunReport> report);

  size_t running() const { return sandboxes_.size(); }
  const Policy& policy() const { return equipment_.profile->policy; }

 private:
  Runner() = default;

  std::unique_ptr<ToolHost> tool_host_;
  std::unique_ptr<Supervisor> supervisor_;
  Equipment equipment_;
  std::optional<OperatorListener> operators_;
  std::map<int64_t, std::unique_ptr<Sandbox>> sandboxes_;
  int64_t last_number_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_RUNNER_H_
