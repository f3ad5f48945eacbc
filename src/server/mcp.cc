// MCP's Streamable HTTP. After a handshake, a session has a sandbox of its own. The stateless
// protocol has no sessions, so there the key and the path name the sandbox.

#include <algorithm>
#include <array>
#include <utility>

#include "base/base64.h"
#include "base/text.h"
#include "server/mcp_box.h"
#include "server/route.h"

namespace stockade::server {
namespace {

using enum mcp::RpcCode;

constexpr std::string_view kProtocol = "mcp";

Reply RpcRefusal(const Json& id, mcp::RpcCode code, std::string_view why, int status = 400) {
  return JsonReply(mcp::ErrorResponse(id, code, why), status);
}

Reply Refuse(const Call& /*call*/, const Failure& why) {
  const int status = http::StatusFor(why.code);
  return RpcRefusal({}, status < 500 ? kInvalidRequest : kInternal, why.message, status);
}

std::string DecodeHeader(std::string_view text) {
  constexpr std::string_view kOpening = "=?base64?";
  if (!text.starts_with(kOpening) || !text.substr(kOpening.size()).ends_with("?="))
    return std::string(text);
  return DecodeBase64(text.substr(kOpening.size(), text.size() - kOpening.size() - 2)).value_or("");
}

// The header that does not repeat the body as it must, if there is one.
std::optional<std::string_view> FindMismatch(const http::Exchange& exchange, const Json& message) {
  const Json& version = message["params"]["_meta"][mcp::kVersionKey];
  const std::string_view method = message["method"].StringOr("");
  const std::string_view stated = exchange.Header("mcp-protocol-version");
  if (stated != version.StringOr(stated)) return "MCP-Protocol-Version";
  if (exchange.Header("mcp-method") != method) return "Mcp-Method";
  if (method == "tools/call" &&
      DecodeHeader(exchange.Header("mcp-name")) != message["params"]["name"].StringOr("")) {
    return "Mcp-Name";
  }
  return std::nullopt;
}

constexpr Duration kMaxSilence = std::chrono::seconds(15);

int StatelessStatus(const Json& response) {
  const int64_t code = response["error"]["code"].IntegerOr(0);
  if (code == static_cast<int>(kNoSuchMethod)) return 404;
  return code == 0 || code == static_cast<int>(kInternal) ? 200 : 400;
}

Answer Ask(Call& call, Lease& lease, Json message, bool stateless) {
  const std::shared_ptr<McpBox::Post> post = lease.state<McpBox>().Request(std::move(message));
  call.exchange.Hold(post);
  // Clients give up on a silent reply. Some also refuse large events, so none is made unasked.
  const Status begun = co_await Within(call.site.loop, kMaxSilence, "", post->feed->Begun());
  if (!begun.ok() && !post->response && !post->is_streaming) {
    post->is_padded = post->progress_token.is_null();
    post->is_streaming = !post->is_padded;
  }
  if (post->is_padded) co_return http::Streamed(post->feed, "application/json");
  if (!post->response) co_return http::Streamed(post->feed, "text/event-stream");
  co_return JsonReply(*post->response, stateless ? StatelessStatus(*post->response) : 200);
}

Answer AskStateless(Call& call, Json message) {
  if (const auto header = FindMismatch(call.exchange, message)) {
    co_return RpcRefusal(message["id"], kHeaderMismatch,
                         Concat("the header ", *header, " must repeat the body"));
  }
  auto finding = call.UseNamed(kProtocol, DescribeSandbox(), [&loop = call.site.loop](Lease& made) {
    made.MakeState<McpBox>(loop, made);
  });
  STOCKADE_CO_TRY(Lease * lease, co_await finding);
  co_return co_await Ask(call, *lease, std::move(message), /*stateless=*/true);
}

Answer Initialize(Call& call, Json message) {
  auto opening = call.site.leases.Open(*call.tenant, {kProtocol, DescribeSandbox()});
  STOCKADE_CO_TRY(const std::shared_ptr<Lease> lease, co_await opening);
  lease->MakeState<McpBox>(call.site.loop, *lease);
  call.site.leases.Keep(lease, lease->sandbox().id());
  STOCKADE_CO_TRY(Reply reply,
                  co_await Ask(call, call.Use(lease), std::move(message), /*stateless=*/false));
  reply.headers.emplace_back("Mcp-Session-Id", lease->sandbox().id());
  co_return reply;
}

Result<std::shared_ptr<Lease>> FindSession(const Call& call) {
  const std::string_view id = call.exchange.Header("mcp-session-id");
  if (id.empty()) return Failure{ErrorCode::kInvalid, "send Mcp-Session-Id, or initialize first"};
  if (auto lease = call.site.leases.FindKept(*call.tenant, kProtocol, id)) return lease;
  return Failure{ErrorCode::kNotFound, "this session has ended: initialize another"};
}

Answer Receive(Call& call) {
  STOCKADE_CO_TRY(const std::string text, co_await call.ReadJsonText());
  Result<Json> parsed = Json::Parse(text);
  if (!parsed.ok()) co_return RpcRefusal({}, kParse, parsed.failure().message);
  Json message = *std::move(parsed);
  const bool is_request = message["method"].string() != nullptr && message.Find("id") != nullptr;
  if (message["jsonrpc"].StringOr("") != "2.0" || (is_request && !mcp::IsId(message["id"]))) {
    co_return RpcRefusal({}, kInvalidRequest, "expected one JSON-RPC 2.0 message");
  }
  const std::string_view version = call.exchange.Header("mcp-protocol-version");
  const bool stateless =
      !message["params"]["_meta"][mcp::kVersionKey].is_null() ||
      (!version.empty() && std::ranges::count(mcp::kHandshakeVersions, version) == 0);
  if (stateless && !is_request) co_return Reply{202};
  if (stateless) co_return co_await AskStateless(call, std::move(message));
  if (is_request && message["method"].StringOr("") == "initialize") {
    co_return co_await Initialize(call, std::move(message));
  }
  STOCKADE_CO_TRY(const auto lease, FindSession(call));
  if (is_request)
    co_return co_await Ask(call, call.Use(lease), std::move(message), /*stateless=*/false);
  call.Use(lease).state<McpBox>().Tell(message);
  co_return Reply{202};
}

Answer EndSession(Call& call) {
  STOCKADE_CO_TRY(const auto lease, FindSession(call));
  STOCKADE_CO_CHECK(call.site.leases.Close(lease));
  co_return Reply{204};
}

constexpr auto kRoutes = std::to_array<Route>({
    {"POST", "/mcp", Receive, Access::kTenant, Body::kRaw},
    {"DELETE", "/mcp", EndSession},
});

}  // namespace

Dialect Mcp() { return {kRoutes, Refuse}; }

}  // namespace stockade::server
