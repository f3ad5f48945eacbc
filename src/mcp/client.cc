#include "mcp/client.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "mcp/protocol.h"

namespace stockade::mcp {
namespace {

// Some older servers never answer a method that they do not know.
constexpr Duration kProbeLimit = std::chrono::seconds(5);
constexpr Duration kPauseBetweenRounds = std::chrono::milliseconds(100);
constexpr size_t kMaxErrorSize = 64 << 10;

template <typename T>
Task<Result<T>> AnswerWithin(EventLoop& loop, Duration limit, Task<Result<T>> task) {
  Failure late{ErrorCode::kNetwork, Concat("did not answer within ", FormatDuration(limit))};
  return First(loop, std::move(task), FailAfter<T>(loop, limit, std::move(late)));
}

Failure Unfinished(Duration limit) {
  return {ErrorCode::kNetwork, Concat("did not finish within ", FormatDuration(limit))};
}

Result<Json> ResultOf(Json response) {
  Json* result = response.Find("result");
  if (result == nullptr || result->object() == nullptr) {
    const std::string_view why = response["error"]["message"].StringOr("it gave no result");
    return Failure{ErrorCode::kNetwork, "refused: " + Abbreviate(why, kMaxErrorSize)};
  }
  if ((*result)["resultType"].StringOr("complete") == "complete") return std::move(*result);
  return Failure{ErrorCode::kNetwork, "asked for more input, which Stockade does not give it"};
}

// A server that has not finished, and needs nothing from us but to be asked again.
bool WantsAnotherRound(const Json& result) {
  const Json& wanted = result["inputRequests"];
  return result["resultType"] == Json("input_required") &&
         result["requestState"].string() != nullptr &&
         (wanted.is_null() || wanted == Json(Json::Object()));
}

bool ListsStatelessVersion(const Json& versions) {
  return versions.array() != nullptr &&
         std::ranges::count(*versions.array(), Json(kStatelessVersion)) > 0;
}

}  // namespace

Task<Result<Json>> Client::Ask(std::string method, Json params, HttpHeaders headers,
                               Duration limit) {
  STOCKADE_CO_CHECK(co_await Reach());
  const Link link = link_;
  const Instant deadline = std::chrono::steady_clock::now() + limit;
  const auto left = [deadline] { return deadline - std::chrono::steady_clock::now(); };
  Timer pause(loop_);
  STOCKADE_CO_TRY(Json response, co_await Exchange(link, method, params, headers, limit));
  while (WantsAnotherRound(response["result"])) {
    params.Set("requestState", response["result"]["requestState"]);
    co_await Sleep(pause, kPauseBetweenRounds);
    if (left() <= Duration::zero()) co_return Unfinished(limit);
    Result<Json> next = co_await Exchange(link, method, params, headers, left());
    if (!next.ok()) co_return left() <= Duration::zero() ? Unfinished(limit) : next.failure();
    response = *std::move(next);
  }
  co_return ResultOf(std::move(response));
}

Task<Status> Client::Reach() {
  if (waiting_.empty() && connected_.ok() && !link_.transport->ended()) co_return Status();
  if (waiting_.empty()) tasks_.Add(Reconnect());
  Callback settled([this](auto wake) { waiting_.push_back(std::move(wake)); });
  co_await settled;
  co_return connected_;
}

Task<Status> Client::Reconnect() {
  connected_ = co_await AnswerWithin(loop_, server_.start_timeout, Connect());
  for (auto& wake : std::exchange(waiting_, {})) loop_.Post(std::move(wake));
  co_return Status();
}

Status Client::OpenTransport() {
  if (server_.is_remote()) {
    link_.transport = MakeHttpTransport(loop_, network_, policy_, server_);
    return {};
  }
  STOCKADE_TRY(link_.transport, StartCommand(loop_, server_));
  return {};
}

Task<Status> Client::Connect() {
  STOCKADE_CO_CHECK(OpenTransport());
  link_.version = kStatelessVersion;
  const Duration limit = std::min(kProbeLimit, server_.start_timeout / 2);
  const Result<Json> found =
      co_await Exchange(link_, "server/discover", Json(), HttpHeaders(), limit);
  if (found.ok() && ListsStatelessVersion((*found)["result"]["supportedVersions"])) {
    co_return Status();
  }
  // Others exit at any first message but `initialize`.
  if (link_.transport->ended()) STOCKADE_CO_CHECK(OpenTransport());
  co_return co_await Initialize();
}

Task<Status> Client::Initialize() {
  link_.version.clear();
  Json params;
  params.Set("protocolVersion", kHandshakeVersions.front());
  params.Set("capabilities", Json::Object());
  params.Set("clientInfo", Identity());
  STOCKADE_CO_TRY(Json response, co_await Exchange(link_, "initialize", std::move(params),
                                                   HttpHeaders(), server_.start_timeout));
  // It started too slowly to answer the probe in time.
  if (ListsStatelessVersion(response["error"]["data"]["supported"])) {
    link_.version = kStatelessVersion;
    co_return Status();
  }
  STOCKADE_CO_TRY(const Json result, ResultOf(std::move(response)));
  const std::string_view version = result["protocolVersion"].StringOr("");
  if (std::ranges::count(kHandshakeVersions, version) == 0) {
    co_return Failure{ErrorCode::kNetwork,
                      Concat("has the unknown protocol version ", Quoted(version))};
  }
  link_.version = version;
  co_return co_await Notify(link_, Notification("notifications/initialized", Json::Object()));
}

Task<Result<Json>> Client::Exchange(Link link, std::string method, Json params, HttpHeaders headers,
                                    Duration limit) {
  const bool stateless = link.version == kStatelessVersion;
  if (stateless) {
    Json meta;
    meta.Set(kVersionKey, link.version);
    meta.Set(kCapabilitiesKey, Json::Object());
    meta.Set(kClientKey, Identity());
    params.Set("_meta", std::move(meta));
    headers.emplace_back("Mcp-Method", method);
  } else {
    headers.clear();
  }
  if (!link.version.empty()) headers.emplace_back("MCP-Protocol-Version", link.version);
  const int64_t id = ++requests_;
  Result<Json> response = co_await AnswerWithin(
      loop_, limit,
      link.transport->Exchange(Request(id, method, std::move(params)), std::move(headers)));
  // Over stateless HTTP, the closed connection has already said so.
  if (!response.ok() && method == "tools/call" && !(stateless && server_.is_remote())) {
    Json which;
    which.Set("requestId", id);
    tasks_.Add(Notify(std::move(link), Notification("notifications/cancelled", std::move(which))));
  }
  co_return response;
}

Task<Status> Client::Notify(Link link, Json notification) {
  HttpHeaders headers;
  headers.emplace_back("MCP-Protocol-Version", link.version);
  co_return co_await AnswerWithin(
      loop_, server_.start_timeout,
      link.transport->Notify(std::move(notification), std::move(headers)));
}

}  // namespace stockade::mcp
