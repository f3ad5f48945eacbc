// MCP's Streamable HTTP, with a connection for each message. No redirect is followed, so the
// policy's headers reach only the policy's URL.
#include <algorithm>
#include <utility>

#include "base/text.h"
#include "egress/http_reader.h"
#include "egress/upstream.h"
#include "mcp/protocol.h"
#include "mcp/server_messages.h"
#include "mcp/transport.h"

namespace stockade::mcp {
namespace {

constexpr int kNotFound = 404;

bool Answers(const Json& message, const Json& id) {
  return message.Find("method") == nullptr && message["id"] == id;
}

Task<Result<Json>> ReadWhole(HttpReader& reader) {
  Line body;
  while (!body.too_long) {
    STOCKADE_CO_TRY(const std::string part, co_await reader.ReadBody());
    if (part.empty()) break;
    body.text += part;
    body.too_long = body.text.size() > kMaxMessageSize;
  }
  co_return ParseServerMessage(body);
}

Failure Refused(int status) {
  const char* hint = "";
  if (status == 401 || status == 403) hint = ": check the key in the policy's headers";
  if (status / 100 == 3) hint = ": write the URL that it redirects to";
  return {ErrorCode::kNetwork, Concat("answered with HTTP status ", status, hint)};
}

class HttpTransport final : public Transport {
 public:
  HttpTransport(EventLoop& loop, Network& network, const NetworkPolicy& policy,
                const McpServer& server)
      : network_(network), policy_(policy), server_(server), connector_(loop, network, policy) {}

  Task<Result<Json>> Exchange(Json request, HttpHeaders headers) override {
    STOCKADE_CO_TRY(Connector::Link link, co_await Post(request, headers));
    HttpReader reader(*link);
    STOCKADE_CO_TRY(const HttpHead head, co_await ReadHead(reader));
    const auto types = head.Tokens("content-type");
    const bool streams = !types.empty() && types.front().starts_with("text/event-stream");
    Task<Result<Json>> reading =
        streams ? ReadEvents(reader, request["id"], headers) : ReadWhole(reader);
    Result<Json> response = co_await reading;
    Upstream::Retire(std::move(link));
    const bool explained = response.ok() && (*response)["error"]["code"].integer() != nullptr;
    if (head.status / 100 != 2 && !explained) co_return Refused(head.status);
    if (!response.ok()) co_return Unreadable(response.failure());
    co_return response;
  }

  Task<Status> Notify(Json notification, HttpHeaders headers) override {
    STOCKADE_CO_TRY(Connector::Link link, co_await Post(notification, std::move(headers)));
    HttpReader reader(*link);
    STOCKADE_CO_TRY(const HttpHead head, co_await ReadHead(reader));
    Upstream::Retire(std::move(link));
    if (head.status / 100 != 2) co_return Refused(head.status);
    co_return Status();
  }

  bool ended() const override { return ended_; }

 private:
  // Reads server-sent events up to the response.
  Task<Result<Json>> ReadEvents(HttpReader& reader, Json id, HttpHeaders headers) {
    constexpr std::string_view kData = "data:";
    LineSplitter lines;
    Line event;
    while (true) {
      STOCKADE_CO_TRY(const std::string part, co_await reader.ReadBody());
      if (part.empty()) co_return Failure{ErrorCode::kNetwork, "it ended early"};
      for (const Line& line : lines.Add(part)) {
        if (line.text.starts_with(kData)) event.text += line.text.substr(kData.size()) + '\n';
        event.too_long = line.too_long || event.text.size() > kMaxMessageSize;
        if (!event.too_long && (!line.text.empty() || Trim(event.text).empty())) continue;
        Result<Json> message = ParseServerMessage(std::exchange(event, {}));
        if (!message.ok() || Answers(*message, id)) co_return message;
        std::optional<Json> answer = AnswerServer(*message);
        if (answer) STOCKADE_CO_CHECK(co_await Notify(*std::move(answer), headers));
      }
    }
  }

  Task<Result<Connector::Link>> Dial() {
    if (const UpstreamProxy* proxy = policy_.ProxyFor(server_.endpoint, !server_.tls)) {
      co_return co_await connector_.OpenTunnel(*proxy, server_.endpoint);
    }
    STOCKADE_CO_TRY(std::unique_ptr<Stream> stream, co_await network_.Connect(server_));
    co_return std::make_unique<BufferedStream>(std::move(stream));
  }

  Task<Result<Connector::Link>> Deliver(std::string bytes) {
    STOCKADE_CO_TRY(Connector::Link link, co_await Dial());
    if (server_.tls) {
      STOCKADE_CO_TRY(link, co_await connector_.Secure(std::move(link), server_.endpoint.host));
    }
    STOCKADE_CO_CHECK(co_await link->Write(bytes));
    co_return link;
  }

  std::string Write(const Json& message, HttpHeaders headers) const {
    const std::string body = message.Dump();
    headers.insert(headers.begin(), {{"Host", server_.authority},
                                     {"Accept", "application/json, text/event-stream"},
                                     {"Content-Type", "application/json"},
                                     {"Content-Length", Concat(body.size())},
                                     {"Connection", "close"}});
    const auto names_agent = [](const auto& own) { return ToLower(own.first) == "user-agent"; };
    if (std::ranges::none_of(server_.headers, names_agent)) {
      headers.emplace_back("User-Agent", "stockade");
    }
    if (!session_.empty()) headers.emplace_back("Mcp-Session-Id", session_);
    headers.insert(headers.end(), server_.headers.begin(), server_.headers.end());
    return WriteHead(Concat("POST ", server_.target, " HTTP/1.1"), headers) + body;
  }

  Task<Result<Connector::Link>> Post(const Json& message, HttpHeaders headers) {
    Result<Connector::Link> link = co_await Deliver(Write(message, std::move(headers)));
    if (link.ok()) co_return link;
    co_return Failure{ErrorCode::kNetwork, "cannot be reached: " + link.failure().message};
  }

  Task<Result<HttpHead>> ReadHead(HttpReader& reader) {
    Result<HttpHead> head = co_await reader.ReadReply(false);
    if (!head.ok()) co_return Unreadable(head.failure());
    if (head->status == kNotFound && !session_.empty()) {
      ended_ = true;
      co_return Failure{ErrorCode::kNetwork, "has forgotten its session"};
    }
    const auto sessions = head->Values("mcp-session-id");
    if (head->status / 100 == 2 && !sessions.empty()) session_ = sessions.front();
    co_return head;
  }

  Network& network_;
  const NetworkPolicy& policy_;
  const McpServer& server_;
  Connector connector_;
  std::string session_;
  bool ended_ = false;
};

}  // namespace

std::shared_ptr<Transport> MakeHttpTransport(EventLoop& loop, Network& network,
                                             const NetworkPolicy& policy, const McpServer& server) {
  return std::make_shared<HttpTransport>(loop, network, policy, server);
}

}  // namespace stockade::mcp
