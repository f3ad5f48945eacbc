// The Python process that runs the tools of `--tools FILE.py`, outside every sandbox.
#ifndef STOCKADE_CLI_TOOL_HOST_H_
#define STOCKADE_CLI_TOOL_HOST_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/child_process.h"
#include "base/connection.h"
#include "base/event_loop.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/result.h"
#include "sandbox/owner.h"
#include "wire/packet.h"

namespace stockade {

class ToolHost {
 public:
  struct Listener {
    std::function<void(int64_t sandbox, int64_t call, bool ok, std::string result)> on_return;
    // The process has ended. No call will be answered any more.
    std::function<void(Failure)> on_lost;
  };

  // Waits until the file has been loaded.
  static Result<std::unique_ptr<ToolHost>> Start(const std::string& path);

  ToolHost(ChildProcess process, Fd socket, Fd lifeline);
  // Gives the process a moment to flush its files and exit, and then kills it.
  ~ToolHost();

  // The array of docs/protocols.md.
  const Json& tools() const { return tools_; }

  // `loop` must outlive this object.
  void Listen(EventLoop& loop, Listener listener);
  void Call(int64_t sandbox, const ToolRequest& request);

 private:
  Result<Packet> ReadFirstPacket();
  void OnData(std::string_view bytes);
  std::string End();

  ChildProcess process_;
  Fd socket_;    // Until Listen.
  Fd lifeline_;  // Its other end closes when the process exits.
  PacketReader reader_;
  Json tools_;
  Listener listener_;
  std::optional<Connection> connection_;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_TOOL_HOST_H_
