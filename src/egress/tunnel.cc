#include "egress/tunnel.h"

#include <utility>

#include "base/text.h"
#include "egress/http_guest.h"
#include "egress/opening.h"
#include "egress/splice.h"

namespace stockade {
namespace {

// A guest that is silent for this long may be waiting for the server's greeting.
constexpr Duration kGreetingDelay = std::chrono::milliseconds(50);
// For the rest of a line that starts like a request.
constexpr Duration kLineDelay = std::chrono::milliseconds(250);
// For the first bytes of a connection that is refused anyway.
constexpr Duration kRefusalDelay = std::chrono::seconds(1);

std::string TlsAlert(const Failure& failure) {
  constexpr char kAccessDenied = 49;
  constexpr char kDecodeError = 50;
  constexpr char kInternalError = 80;
  char description = kInternalError;
  if (failure.code == ErrorCode::kDenied) description = kAccessDenied;
  if (failure.code == ErrorCode::kInvalid) description = kDecodeError;
  return {21, 3, 3, 0, 2, 2, description};
}

// Ends once bytes are buffered, or none will come.
Task<Status> UntilHeard(BufferedStream& stream) {
  if (stream.buffered().empty()) STOCKADE_CO_CHECK(co_await stream.Fill());
  co_return Status();
}

// Reads on for as long as the bytes are `unsure`.
Task<Result<Opening>> Settle(BufferedStream& guest, Opening unsure) {
  while (Recognise(guest.buffered()) == unsure) {
    STOCKADE_CO_TRY(const bool more, co_await guest.Fill());
    if (!more) co_return Opening::kOther;
  }
  co_return Recognise(guest.buffered());
}

// A request's target: a path, or a URL that agrees with the route.
Result<HttpUrl> Locate(NetworkGate& gate, Route& route, bool tls, const std::string& target) {
  HttpUrl url{.tls = tls, .endpoint = route.endpoint()};
  const Result<HttpUrl> stated = HttpUrl::Parse(
      target.starts_with('/') ? "http://" + url.endpoint.ToString() + target : target);
  if (!stated.ok()) return DenyMalformed(gate, url.endpoint.ToString(), stated.failure());
  STOCKADE_CHECK(route.CheckClaim("the request", stated->endpoint.ToString()));
  url.path = stated->path;
  return url;
}

class Tunnel {
 public:
  Tunnel(EgressContext& context, Route& route, std::unique_ptr<BufferedStream> guest,
         Upstream::Link server)
      : context_(context), route_(route), guest_(std::move(guest)), server_(std::move(server)) {}

  Task<Status> Run() {
    if (CarriesAnyProtocol(route_)) {
      STOCKADE_CO_CHECK(co_await AwaitEitherSide());
      if (guest_->buffered().empty()) {
        co_return co_await Both(context_.loop, PumpDown(route_, *server_, *guest_), CheckAndPump());
      }
    } else {
      STOCKADE_CO_CHECK(co_await InTime(context_, Target(), "waiting for HTTP or TLS",
                                        context_.limits.idle, UntilHeard(*guest_)));
      if (guest_->buffered().empty()) co_return co_await guest_->Finish();
    }
    STOCKADE_CO_TRY(const Opening opening, co_await Identify());
    if (opening == Opening::kTls) co_return co_await ServeTls();
    if (opening == Opening::kOther && CarriesAnyProtocol(route_)) co_return co_await PassOn();

    const NetworkPolicy& policy = context_.gate.policy();
    if (server_ && !policy.ProxyFor(route_.endpoint(), true) &&
        !policy.ProxyFor(route_.endpoint(), false)) {
      context_.upstream.Keep(route_.endpoint(), false, std::move(server_));
    }
    server_.reset();
    co_return co_await ServeRequests(false);
  }

 private:
  std::string Target() const { return route_.endpoint().ToString(); }

  template <typename T>
  Task<Result<T>> Handshake(Task<Result<T>> reading) {
    return InTime(context_, Target(), "the TLS handshake", context_.limits.opening,
                  std::move(reading));
  }

  Task<Status> Dial() {
    if (server_) co_return Status();
    Result<Upstream::Link> server = co_await context_.upstream.OpenTunnel(route_.grant());
    if (!server.ok()) co_return co_await Refuse(server.failure());
    server_ = *std::move(server);
    co_return Status();
  }

  Task<Status> Refuse(Failure failure) {
    return RefuseTunnel(context_, *guest_, Target(), std::move(failure));
  }

  // If the guest has said nothing by its end, the server has been dialled.
  Task<Status> AwaitEitherSide() {
    if (!server_) {
      (void)co_await Within(context_.loop, kGreetingDelay, "waiting", UntilHeard(*guest_));
      if (!guest_->buffered().empty()) co_return Status();
      STOCKADE_CO_CHECK(co_await Dial());
    }
    co_return co_await First(context_.loop, UntilHeard(*guest_), UntilHeard(*server_));
  }

  Task<Result<Opening>> Identify() {
    if (Recognise(guest_->buffered()) != Opening::kMaybeHttp) {
      co_return co_await Handshake(Settle(*guest_, Opening::kMaybeTls));
    }
    if (!CarriesAnyProtocol(route_)) co_return Opening::kHttp;
    const Result<Opening> opening =
        co_await Within(context_.loop, kLineDelay, "waiting", Settle(*guest_, Opening::kMaybeHttp));
    co_return opening.ok() ? *opening : Opening::kOther;
  }

  Task<Status> CheckHello() {
    STOCKADE_CO_TRY(const std::optional<std::string> name,
                    co_await Handshake(PeekServerName(*guest_)));
    // Some clients send an address, and IPv6 without its brackets.
    if (!name || *name == route_.endpoint().host.text()) co_return Status();
    co_return route_.CheckClaim("the TLS server name", *name);
  }

  // The guest's direction, where the server spoke first.
  Task<Status> CheckAndPump() {
    STOCKADE_CO_CHECK(co_await UntilHeard(*guest_));
    if (!guest_->buffered().empty()) {
      STOCKADE_CO_TRY(const Opening opening, co_await Identify());
      if (opening == Opening::kTls) STOCKADE_CO_CHECK(co_await CheckHello());
    }
    co_return co_await PumpUp(context_, route_, *guest_, *server_);
  }

  Task<Status> PassOn() {
    STOCKADE_CO_CHECK(co_await Dial());
    co_return co_await Splice(context_, route_, *guest_, *server_);
  }

  Task<Status> ServeTls() {
    const Status checked = co_await CheckHello();
    if (!checked.ok()) co_return co_await Refuse(checked.failure());
    if (!route_.grant().must_read_requests()) co_return co_await PassOn();

    STOCKADE_CO_TRY(const TlsContext identity,
                    context_.authority.IdentityOf(route_.endpoint().host));
    STOCKADE_CO_TRY(std::unique_ptr<Stream> inside,
                    co_await Handshake(AcceptTls(std::move(guest_), identity)));
    guest_ = std::make_unique<BufferedStream>(std::move(inside));
    co_return co_await ServeRequests(true);
  }

  Task<Status> ServeRequests(bool tls) {
    HttpGuest guest(context_, *guest_, Target());
    const Status outcome = co_await ExchangeAll(guest, tls);
    if (outcome.ok()) co_return outcome;
    co_return co_await guest.Refuse(outcome.failure());
  }

  Task<Status> ExchangeAll(HttpGuest& guest, bool tls) {
    while (true) {
      STOCKADE_CO_TRY(std::optional<HttpHead> head, co_await guest.NextRequest());
      if (!head) co_return Status();
      if (ToLower(head->method) == "connect") {
        co_return route_.Deny("host_mismatch", "CONNECT would lead on to another host");
      }
      STOCKADE_CO_TRY(HttpUrl url, Locate(context_.gate, route_, tls, head->target));
      STOCKADE_CO_CHECK(
          co_await Exchange(context_, route_, std::move(url), std::move(*head), guest));
    }
  }

  EgressContext& context_;
  Route& route_;
  std::unique_ptr<BufferedStream> guest_;
  Upstream::Link server_;
};

}  // namespace

bool CarriesAnyProtocol(Route& route) {
  return !route.grant().must_read_requests() && route.endpoint().port != kHttpPort;
}

Task<Status> ServeTunnel(EgressContext& context, Route& route,
                         std::unique_ptr<BufferedStream> guest, Upstream::Link server) {
  Tunnel tunnel(context, route, std::move(guest), std::move(server));
  co_return co_await route.Guard(tunnel.Run());
}

Task<Status> RefuseTunnel(EgressContext& context, BufferedStream& guest, std::string target,
                          Failure failure) {
  (void)co_await Within(context.loop, kRefusalDelay, "waiting", UntilHeard(guest));
  const Opening opening = guest.buffered().empty() ? Opening::kOther : Recognise(guest.buffered());
  if (opening == Opening::kTls) {
    (void)co_await CloseGently(context, guest, TlsAlert(failure));
  } else if (opening == Opening::kHttp) {
    HttpGuest http(context, guest, std::move(target));
    (void)co_await http.Refuse(failure);
  }
  co_return failure;
}

}  // namespace stockade
