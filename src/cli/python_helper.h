// A module of the SDK, run as a process beside the command and outside every sandbox. They exchange
// packets on its descriptor 3. The first to it has its settings as the body. The first from it is
// {"op": "ready"}, or else has the reason as its body.
#ifndef STOCKADE_CLI_PYTHON_HELPER_H_
#define STOCKADE_CLI_PYTHON_HELPER_H_

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/child_process.h"
#include "base/connection.h"
#include "base/event_loop.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/result.h"
#include "wire/packet.h"

namespace stockade {

class PythonHelper {
 public:
  struct Plan {
    std::string module;
    std::string job;  // For messages, after "the process that".
    Json settings;
    std::chrono::milliseconds grace;  // To flush its files and exit, before it is killed.
  };
  struct Listener {
    std::function<void(Packet)> on_packet;
    std::function<void(Failure)> on_lost;  // The process has ended.
  };

  // Waits until it is ready.
  static Result<std::unique_ptr<PythonHelper>> Start(Plan plan);

  PythonHelper(Plan plan, ChildProcess process, Fd socket, Fd lifeline);
  ~PythonHelper();

  const Packet& greeting() const { return greeting_; }
  // `loop` must outlive this object.
  void Listen(EventLoop& loop, Listener listener);
  void Send(const Json& head, std::string_view body);

 private:
  Result<Packet> ReadFirstPacket();
  void OnData(std::string_view bytes);
  std::string End();

  Plan plan_;
  ChildProcess process_;
  Fd socket_;    // Until Listen.
  Fd lifeline_;  // Its other end closes when the process exits.
  PacketReader reader_;
  Packet greeting_;
  Listener listener_;
  std::optional<Connection> connection_;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_PYTHON_HELPER_H_
