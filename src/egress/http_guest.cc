#include "egress/http_guest.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "egress/linger.h"

namespace stockade {
namespace {

constexpr Duration kLinger = std::chrono::seconds(5);
constexpr size_t kMaxReason = 400;

std::pair<int, std::string_view> StatusAndKind(const Failure& failure) {
  if (failure.code == ErrorCode::kDenied) return {403, "denied"};
  if (failure.code == ErrorCode::kInvalid) return {400, "malformed"};
  return {IsTimeOut(failure) ? 504 : 502, "failed"};
}

// The message is the reason phrase too, which is all that most clients show of a refused CONNECT.
std::string WriteRefusal(const Failure& failure, const std::string& message, bool head_only) {
  const auto [status, kind] = StatusAndKind(failure);
  std::string reason = message.substr(0, kMaxReason);
  std::ranges::replace_if(reason, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  const std::string body = Concat("stockade: ", message, '\n');
  const HttpHeaders headers = {{std::string(kRefusalHeader), std::string(kind)},
                               {"Content-Type", "text/plain; charset=utf-8"},
                               {"Content-Length", std::to_string(body.size())},
                               {"Connection", "close"}};
  return WriteHead(Concat("HTTP/1.1 ", status, " Stockade: ", reason), headers) +
         (head_only ? "" : body);
}

}  // namespace

Task<Result<bool>> HttpGuest::AwaitRequest() {
  // Some clients send an empty line after a body.
  while (true) {
    while (stream_.buffered().starts_with("\r\n")) stream_.Skip(2);
    if (!stream_.buffered().empty() && stream_.buffered() != "\r") co_return true;
    STOCKADE_CO_TRY(const bool more, co_await stream_.Fill());
    if (!more) co_return false;
  }
}

Task<Result<std::optional<HttpHead>>> HttpGuest::NextRequest() {
  if (turn_.upgraded) co_return std::nullopt;
  if (!turn_.keep_alive || !reader_.at_boundary()) {
    (void)co_await CloseGently(context_, stream_, std::string());
    co_return std::nullopt;
  }
  // Requests that are already buffered would otherwise keep the loop to themselves.
  if (turn_.replying && !stream_.buffered().empty()) co_await Yield(context_.loop);
  turn_ = Turn();
  const Result<bool> came =
      co_await Within(context_.loop, context_.limits.idle, "waiting", AwaitRequest());
  if (!came.ok() || !*came) {
    (void)co_await stream_.Finish();
    co_return std::nullopt;
  }
  STOCKADE_CO_TRY(HttpHead head, co_await InTime(context_, target_, "the request's head",
                                                 context_.limits.opening, reader_.ReadRequest()));
  turn_.head_only = head.method == "HEAD";
  turn_.old_version = head.old_version;
  turn_.keep_alive = head.KeepsAlive();
  turn_.awaits_continue = !head.old_version && head.Lists("expect", "100-continue");
  const size_t hosts = head.Values("host").size();
  if (hosts > 1 || (hosts == 0 && !head.old_version && head.method != "CONNECT")) {
    const Failure fault{ErrorCode::kInvalid, "malformed HTTP: there must be one Host header"};
    co_return DenyMalformed(context_.gate, target_, fault);
  }
  co_return std::move(head);
}

Task<Status> HttpGuest::Refuse(Failure failure) {
  if (!turn_.replying) {
    const std::string message = Explain(context_.gate, target_, failure);
    (void)co_await CloseGently(context_, stream_, WriteRefusal(failure, message, turn_.head_only));
  }
  co_return failure;
}

Task<Status> HttpGuest::InviteBody() {
  if (!std::exchange(turn_.awaits_continue, false) || reader_.at_boundary()) co_return Status();
  turn_.replying = true;  // If this write is cut short, nothing may follow it.
  STOCKADE_CO_CHECK(co_await stream_.Write("HTTP/1.1 100 Continue\r\n\r\n"));
  turn_.replying = false;
  co_return Status();
}

Task<Result<std::string>> HttpGuest::ReadBody() {
  if (reader_.at_boundary()) co_return std::string();
  co_return co_await InTime(context_, target_, "the request's body", context_.limits.idle,
                            reader_.ReadBody());
}

Task<Status> HttpGuest::UntilClosed() {
  if (!stream_.buffered().empty()) co_return co_await Forever();
  STOCKADE_CO_TRY(const bool more, co_await stream_.Fill());
  if (more) co_return co_await Forever();
  co_return Status();
}

void HttpGuest::BeginReply(HttpHead head, bool has_body) {
  const bool open_ended = has_body && !head.length;
  turn_.chunked = open_ended && !turn_.old_version;
  if ((open_ended && turn_.old_version) || !reader_.at_boundary()) turn_.keep_alive = false;
  if (head.length) head.headers.emplace_back("Content-Length", std::to_string(*head.length));
  if (turn_.chunked) head.headers.emplace_back("Transfer-Encoding", "chunked");
  if (head.status == 101) {
    head.headers.emplace_back("Connection", "Upgrade");
    turn_.upgraded = true;
  } else if (!turn_.keep_alive || turn_.old_version) {
    head.headers.emplace_back("Connection", turn_.keep_alive ? "keep-alive" : "close");
  }
  turn_.unsent = WriteHead(Concat("HTTP/1.1 ", head.status, ' ', head.reason), head.headers);
}

Task<Status> HttpGuest::WriteReply(std::string_view bytes, bool last) {
  std::string framed = std::exchange(turn_.unsent, {});
  if (turn_.chunked) {
    if (!bytes.empty()) framed += WriteChunk(bytes);
    if (last) framed += WriteChunk("");
    bytes = framed;
  } else if (!framed.empty()) {
    bytes = framed.append(bytes);
  }
  turn_.replying = true;
  if (bytes.empty()) co_return Status();
  co_return co_await stream_.Write(bytes);
}

Task<Status> CloseGently(EgressContext& context, Stream& guest, std::string last_words) {
  return Within(context.loop, kLinger, "closing", Linger(guest, std::move(last_words)));
}

}  // namespace stockade
