#include "egress/proxy.h"

#include <utility>

#include "base/text.h"
#include "egress/http_guest.h"
#include "egress/tunnel.h"

namespace stockade {
namespace {

class Proxy {
 public:
  Proxy(EgressContext& context, std::unique_ptr<BufferedStream> stream)
      : context_(context),
        stream_(std::move(stream)),
        guest_(context, *stream_, std::string(kProxyTarget)) {}

  Task<Status> Run() {
    const Result<bool> tunnel = co_await ServeUntilConnect();
    if (!tunnel.ok()) {
      route_.reset();
      co_return co_await guest_.Refuse(tunnel.failure());
    }
    if (!*tunnel) co_return Status();
    STOCKADE_CO_CHECK(co_await stream_->Write("HTTP/1.1 200 Connection established\r\n\r\n"));
    co_return co_await ServeTunnel(context_, *route_, std::move(stream_), std::move(server_));
  }

 private:
  // Whether a tunnel was asked for, and is ready.
  Task<Result<bool>> ServeUntilConnect() {
    while (true) {
      STOCKADE_CO_TRY(std::optional<HttpHead> head, co_await guest_.NextRequest());
      if (!head) co_return false;
      if (ToLower(head->method) == "connect") {
        STOCKADE_CO_CHECK(co_await Connect(*head));
        co_return true;
      }
      Result<HttpUrl> url = HttpUrl::Parse(head->target);
      if (!url.ok()) co_return DenyMalformed(context_.gate, kProxyTarget, url.failure());
      if (!route_ || route_->endpoint() != url->endpoint || route_->forbidden()) {
        STOCKADE_CO_CHECK(Admit(url->endpoint));
      }
      STOCKADE_CO_CHECK(co_await route_->Guard(
          Exchange(context_, *route_, *std::move(url), std::move(*head), guest_)));
    }
  }

  Status Admit(const Endpoint& endpoint) {
    route_.reset();
    guest_.SetTarget(endpoint.ToString());
    STOCKADE_TRY(route_, Route::Admit(context_.loop, context_.gate, endpoint));
    return {};
  }

  Task<Status> Connect(const HttpHead& head) {
    Result<Endpoint> endpoint = Endpoint::Parse(head.target);
    if (head.length != 0U) endpoint = Failure{ErrorCode::kInvalid, "CONNECT takes no body"};
    if (!endpoint.ok()) co_return DenyMalformed(context_.gate, kProxyTarget, endpoint.failure());
    STOCKADE_CO_CHECK(Admit(*endpoint));
    // Where requests are read, the first that is admitted dials, and is told of a failure.
    if (!CarriesAnyProtocol(*route_)) co_return Status();
    co_return co_await route_->Guard(Dial());
  }

  Task<Status> Dial() {
    STOCKADE_CO_TRY(server_, co_await context_.upstream.OpenTunnel(route_->grant()));
    co_return Status();
  }

  EgressContext& context_;
  std::unique_ptr<BufferedStream> stream_;
  HttpGuest guest_;
  std::unique_ptr<Route> route_;
  Upstream::Link server_;
};

}  // namespace

Task<Status> ServeProxyRequests(EgressContext& context, std::unique_ptr<BufferedStream> guest) {
  Proxy proxy(context, std::move(guest));
  co_return co_await proxy.Run();
}

}  // namespace stockade
