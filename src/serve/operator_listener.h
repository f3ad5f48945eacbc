// A supervisor's side of `stockade top`. operator_socket.h has the protocol.
#ifndef STOCKADE_SERVE_OPERATOR_LISTENER_H_
#define STOCKADE_SERVE_OPERATOR_LISTENER_H_

#include <sys/types.h>

#include <list>
#include <optional>
#include <string_view>

#include "base/event_loop.h"
#include "base/fd.h"
#include "base/json.h"

namespace stockade {

class Supervisor;

// The loop always has something to wait for while this exists, so it has to be ended with Stop.
class OperatorListener {
 public:
  // It listens once the loop runs, as it could not answer before. If it cannot, the sandboxes run
  // all the same. `owner` is the process that they work for.
  OperatorListener(EventLoop& loop, Supervisor& supervisor, pid_t owner);
  OperatorListener(const OperatorListener&) = delete;
  OperatorListener& operator=(const OperatorListener&) = delete;
  ~OperatorListener();

 private:
  struct Client;

  void Listen();
  void Accept();
  void Admit(Fd socket);
  void OnData(Client& client, std::string_view bytes);
  void Drop(const Client& client);
  std::optional<Json> Answer(std::string_view request);

  EventLoop& loop_;
  Supervisor& supervisor_;
  pid_t owner_;
  Fd socket_;
  std::optional<Watch> watch_;
  Timer later_;
  std::list<Client> clients_;  // Oldest first.
};

}  // namespace stockade

#endif  // STOCKADE_SERVE_OPERATOR_LISTENER_H_
