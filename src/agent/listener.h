// A TCP port on the guest's loopback.
#ifndef STOCKADE_AGENT_LISTENER_H_
#define STOCKADE_AGENT_LISTENER_H_

#include <cstdint>
#include <functional>
#include <string>

#include "agent/connections.h"
#include "base/event_loop.h"
#include "base/fd.h"
#include "base/json.h"

namespace stockade::agent {

// A non-blocking socket of that type. It is invalid after a failure, and errno says why.
Fd Bind(int type, const std::string& address, uint16_t port);

class Listener {
 public:
  // Gives the head of the Connect for an accepted socket, or null to refuse it.
  using Destination = std::function<Json(const Fd&)>;

  // `socket` is bound.
  Listener(EventLoop& loop, Connections& connections, Fd socket, Destination destination);

  // Takes those that wait, up to a limit. False if there was no room for one.
  bool AcceptWaiting();

 private:
  void Serve();

  Connections& connections_;
  Fd socket_;
  Destination destination_;
  Watch watch_;
  Timer retry_;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_LISTENER_H_
