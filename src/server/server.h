// `stockade serve`: takes each request through the checks to its route, and stops in good order.
#ifndef STOCKADE_SERVER_SERVER_H_
#define STOCKADE_SERVER_SERVER_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "http/listener.h"
#include "server/doorman.h"
#include "server/route.h"

namespace stockade::server {

struct ServerSettings {
  std::string operator_key;
  std::vector<TenantSettings> tenants;
  OperatorTools tools;
  std::vector<Host> names;
  Admission::Settings admission;
};

class Server {
 public:
  Server(EventLoop& loop, Supervisor& supervisor, ServerSettings settings);

  // Tries each tenant's log, policy and tools, and runs code. Only then does it answer on the
  // socket.
  Task<Status> Start(Fd socket, TlsContext identity);
  // Refuses new work, gives what has begun that long to end, and closes all sandboxes.
  Task<Status> Drain(Duration limit);

 private:
  Task<Reply> Handle(http::Exchange& exchange);
  Answer Dispatch(Call& call, const Dialect*& dialect);
  Task<Status> UntilQuiet();

  Supervisor& supervisor_;
  Site site_;
  Doorman doorman_;
  std::vector<Dialect> dialects_;
  std::optional<http::Listener> listener_;
};

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_SERVER_H_
