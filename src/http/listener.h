// Accepts connections, and serves HTTP/1.1 on them.
#ifndef STOCKADE_HTTP_LISTENER_H_
#define STOCKADE_HTTP_LISTENER_H_

#include <cstddef>
#include <functional>
#include <list>
#include <optional>
#include <string>

#include "base/fd.h"
#include "base/lifetime.h"
#include "base/waiting.h"
#include "egress/tls.h"
#include "http/exchange.h"

namespace stockade::http {

// The host is an address or "localhost". Port 0 becomes the one that the kernel has chosen.
Result<Fd> ListenOn(Endpoint& endpoint);
// From two PEM files.
Result<TlsContext> LoadIdentity(const std::string& chain_path, const std::string& key_path);

class Listener {
 public:
  // It is cancelled if the client goes away.
  using Handler = std::function<Task<Reply>(Exchange&)>;

  // `identity` is null for plain HTTP.
  Listener(EventLoop& loop, Fd socket, TlsContext identity, Handler handler);

 private:
  struct Connection {
    std::weak_ptr<const Exchange> exchange;
    std::optional<Task<Status>> task;
    Lifetime lifetime;
  };

  void Accept();
  void Admit(Fd socket);
  Task<Status> Serve(Connection& connection, Fd socket);
  Task<Result<bool>> ServeOne(Connection& connection, BufferedStream& stream, HttpReader& reader);
  Task<Status> Answer(Exchange& exchange);

  EventLoop& loop_;
  Fd socket_;
  Watch watch_;
  Timer pause_;
  TlsContext identity_;
  Handler handler_;
  size_t max_connections_;
  std::list<Connection> connections_;  // The oldest first.
};

}  // namespace stockade::http

#endif  // STOCKADE_HTTP_LISTENER_H_
