#include "http/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <memory>
#include <utility>

#include "egress/linger.h"
#include "egress/openssl.h"
#include "egress/socket_stream.h"

namespace stockade::http {
namespace {

using namespace std::chrono_literals;

constexpr Duration kHeadLimit = 10s;
// Above the minute after which load balancers drop their idle connections.
constexpr Duration kKeepAlive = 75s;
constexpr Duration kLinger = 2s;
constexpr size_t kMaxConnections = 16'384;
constexpr int kAcceptedInATurn = 16;

// Half of the descriptors are left to the sandboxes.
size_t MaxConnections() {
  rlimit files{.rlim_cur = 1024};
  getrlimit(RLIMIT_NOFILE, &files);
  return std::min<size_t>(kMaxConnections, files.rlim_cur / 2);
}

std::string WriteLastReply(const Failure& why) {
  const Reply reply = Refusal(why);
  const HttpHeaders headers = {{"Content-Type", reply.type},
                               {"Content-Length", std::to_string(reply.body.size())},
                               {"Connection", "close"}};
  return WriteHead(Concat("HTTP/1.1 ", reply.status, " Refused"), headers) + reply.body;
}

}  // namespace

Result<Fd> ListenOn(Endpoint& endpoint) {
  const std::string what = Concat("cannot listen on ", endpoint.ToString());
  const std::string host = endpoint.host.text() == "localhost" ? "127.0.0.1" : endpoint.host.text();
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(endpoint.port).c_str(), &hints, &found) != 0) {
    return Failure{ErrorCode::kInvalid,
                   Concat(what, ": give an address, such as 127.0.0.1 or 0.0.0.0")};
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> address(found, freeaddrinfo);
  Fd made(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  sockaddr_in6 bound{};  // Both families have the port in the same place.
  socklen_t size = sizeof bound;
  if (!made.valid() || setsockopt(made.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(made.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      listen(made.get(), SOMAXCONN) != 0 ||
      getsockname(made.get(), reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
    return ErrnoFailure(ErrorCode::kInvalid, what);
  }
  endpoint.port = ntohs(bound.sin6_port);
  return made;
}

Result<TlsContext> LoadIdentity(const std::string& chain_path, const std::string& key_path) {
  for (const std::string& path : {chain_path, key_path}) STOCKADE_CHECK(ReadFile(path, 1U << 20U));
  STOCKADE_TRY(TlsContext context, MakeServerContext());
  // Otherwise an encrypted key would have it ask on the terminal.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return -1; });
  if (SSL_CTX_use_certificate_chain_file(context.get(), chain_path.c_str()) != 1) {
    return OpensslFailure(ErrorCode::kInvalid, Concat(chain_path, " is no certificate in PEM"));
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), key_path.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return OpensslFailure(ErrorCode::kInvalid,
                          Concat(key_path, " is not that certificate's unencrypted key, in PEM"));
  }
  return context;
}

Listener::Listener(EventLoop& loop, Fd socket, TlsContext identity, Handler handler)
    : loop_(loop),
      socket_(std::move(socket)),
      watch_(loop, socket_.get()),
      pause_(loop),
      identity_(std::move(identity)),
      handler_(std::move(handler)),
      max_connections_(MaxConnections()) {
  watch_.WhenReadable([this] { Accept(); });
}

void Listener::Accept() {
  for (int count = 0; count < kAcceptedInATurn; ++count) {
    Fd accepted(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (accepted.valid()) {
      Admit(std::move(accepted));
    } else if (errno == EAGAIN) {
      return watch_.WhenReadable([this] { Accept(); });
    } else if (errno != ECONNABORTED) {
      // Out of descriptors, the socket stays readable, and waiting for that would spin.
      return pause_.Set(100ms, [this] { Accept(); });
    }
  }
  pause_.Set(0ms, [this] { Accept(); });
}

// When full, the oldest silent or unknown client makes way, so that those keep nobody out.
void Listener::Admit(Fd socket) {
  if (connections_.size() >= max_connections_) {
    const auto silent = std::ranges::find_if(connections_, [](const Connection& one) {
      return one.exchange.expired() || !one.exchange.lock()->is_protected();
    });
    if (silent == connections_.end()) return;
    connections_.erase(silent);
  }
  const auto place = connections_.emplace(connections_.end());
  place->task.emplace(Serve(*place, std::move(socket))).Start([this, place] {
    loop_.Post(place->lifetime.Bind([this, place] { connections_.erase(place); }));
  });
}

Task<Status> Listener::Serve(Connection& connection, Fd socket) {
  std::unique_ptr<Stream> inner = MakeSocketStream(loop_, std::move(socket));
  if (identity_) {
    STOCKADE_CO_TRY(
        inner, co_await Within(loop_, kHeadLimit, "TLS", AcceptTls(std::move(inner), identity_)));
  }
  BufferedStream stream(std::move(inner));
  HttpReader reader(stream);
  for (Duration silence = kHeadLimit;; silence = kKeepAlive) {
    const Status came = co_await Within(loop_, silence, "waiting", stream.Need(1));
    if (!came.ok()) break;
    STOCKADE_CO_TRY(const bool goes_on, co_await ServeOne(connection, stream, reader));
    if (!goes_on) break;
    // Requests that are already buffered would otherwise keep the loop to themselves.
    if (!stream.buffered().empty()) co_await Yield(loop_);
  }
  co_return co_await Within(loop_, kLinger, "closing", Linger(stream, ""));
}

Task<Result<bool>> Listener::ServeOne(Connection& connection, BufferedStream& stream,
                                      HttpReader& reader) {
  const Failure late{ErrorCode::kTimeout, "the request's head came too slowly"};
  Result<HttpHead> head =
      co_await First(loop_, reader.ReadRequest(), FailAfter<HttpHead>(loop_, kHeadLimit, late));
  if (head.ok() && (head->Values("host").size() != 1 || !head->target.starts_with('/'))) {
    head = Failure{ErrorCode::kInvalid, "malformed HTTP: there must be a path and one Host header"};
  }
  if (!head.ok()) {
    if (head.failure().code == ErrorCode::kNetwork) co_return head.failure();
    const std::string reply = WriteLastReply(head.failure());
    STOCKADE_CO_CHECK(co_await WriteSteadily(loop_, stream, reply));
    co_return false;
  }
  const auto exchange = std::make_shared<Exchange>(loop_, stream, reader, *std::move(head));
  connection.exchange = exchange;
  STOCKADE_CO_CHECK(co_await First(loop_, Answer(*exchange), exchange->UntilGone()));
  co_return exchange->keeps_alive();
}

Task<Status> Listener::Answer(Exchange& exchange) {
  Reply reply = co_await handler_(exchange);
  auto sending = exchange.Send(std::move(reply));
  co_return co_await sending;
}

}  // namespace stockade::http
