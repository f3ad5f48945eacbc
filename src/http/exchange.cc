#include "http/exchange.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "egress/exchange.h"
#include "policy/url.h"

namespace stockade::http {
namespace {

using namespace std::chrono_literals;

// Waiting for a body uses patience up, and each byte gives some back: 16 KiB a second keeps it
// level.
constexpr Duration kPatience = 10s;
constexpr Duration kPatiencePerByte = 61us;
constexpr Duration kWriteLimit = 30s;

std::string_view ReasonFor(int status) {
  constexpr auto kReasons =
      std::to_array<std::pair<int, std::string_view>>({{101, "Switching Protocols"},
                                                       {200, "OK"},
                                                       {201, "Created"},
                                                       {202, "Accepted"},
                                                       {204, "No Content"},
                                                       {400, "Bad Request"},
                                                       {401, "Unauthorized"},
                                                       {403, "Forbidden"},
                                                       {404, "Not Found"},
                                                       {405, "Method Not Allowed"},
                                                       {408, "Request Timeout"},
                                                       {409, "Conflict"},
                                                       {410, "Gone"},
                                                       {413, "Content Too Large"},
                                                       {429, "Too Many Requests"},
                                                       {501, "Not Implemented"},
                                                       {503, "Service Unavailable"},
                                                       {507, "Insufficient Storage"}});
  for (const auto& [known, reason] : kReasons) {
    if (known == status) return reason;
  }
  return "Error";
}

std::string DecodeForm(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  return DecodePercent(spaced);
}

}  // namespace

Reply JsonReply(const Json& body, int status) { return {status, "application/json", body.Dump()}; }

int StatusFor(ErrorCode code) {
  using enum ErrorCode;
  constexpr auto kStatuses = std::to_array<std::pair<ErrorCode, int>>({{kInvalid, 400},
                                                                       {kPolicy, 400},
                                                                       {kUnauthorized, 401},
                                                                       {kDenied, 403},
                                                                       {kNotFound, 404},
                                                                       {kTimeout, 408},
                                                                       {kExists, 409},
                                                                       {kClosed, 410},
                                                                       {kTooLarge, 413},
                                                                       {kBusy, 429},
                                                                       {kUnsupported, 501},
                                                                       {kTierUnavailable, 501},
                                                                       {kStopping, 503},
                                                                       {kNoSpace, 507}});
  for (const auto& [known, status] : kStatuses) {
    if (known == code) return status;
  }
  return 500;
}

Reply Refusal(const Failure& why) {
  const Json error = Json::Object{{"code", NameOf(why.code)}, {"message", why.message}};
  return JsonReply(Json::Object{{"error", error}}, StatusFor(why.code));
}

Task<Status> WriteSteadily(EventLoop& loop, Stream& stream, std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view piece = bytes.substr(0, Stream::kMaxRead);
    STOCKADE_CO_CHECK(co_await Within(loop, kWriteLimit, "writing", stream.Write(piece)));
    bytes.remove_prefix(piece.size());
  }
  co_return Status();
}

std::optional<std::string> FindInQuery(std::string_view query, std::string_view name) {
  std::vector<std::string> values;
  for (const std::string_view pair : Split(query, '&')) {
    const size_t sign = std::min(pair.find('='), pair.size());
    if (DecodeForm(pair.substr(0, sign)) != name) continue;
    values.push_back(DecodeForm(pair.substr(std::min(sign + 1, pair.size()))));
  }
  return values.empty() ? std::nullopt : std::optional(Join(values, ","));
}

Exchange::Exchange(EventLoop& loop, BufferedStream& stream, HttpReader& reader, HttpHead head)
    : loop_(loop),
      stream_(stream),
      reader_(reader),
      head_(std::move(head)),
      keeps_alive_(!head_.old_version && head_.KeepsAlive()),
      awaits_continue_(!head_.old_version && head_.Lists("expect", "100-continue")),
      patience_(kPatience),
      body_read_(loop) {}

// What was held later may refer to what was held before.
Exchange::~Exchange() {
  while (!held_.empty()) held_.pop_back();
}

std::string_view Exchange::Header(std::string_view name) const {
  const std::vector<std::string_view> values = head_.Values(name);
  return values.empty() ? "" : values.front();
}

std::vector<std::string> Exchange::Segments() const {
  std::vector<std::string> names;
  for (const std::string_view name : Split(Split(head_.target, '?').front(), '/')) {
    if (!name.empty()) names.push_back(DecodePercent(name));
  }
  return names;
}

std::optional<std::string> Exchange::Query(std::string_view name) const {
  const size_t mark = head_.target.find('?');
  if (mark == std::string::npos) return std::nullopt;
  return FindInQuery(std::string_view(head_.target).substr(mark + 1), name);
}

Task<Result<std::string>> Exchange::ReadPart() {
  if (reader_.at_boundary()) co_return std::string();
  if (std::exchange(awaits_continue_, false)) {
    STOCKADE_CO_CHECK(co_await WriteSteadily(loop_, stream_, "HTTP/1.1 100 Continue\r\n\r\n"));
  }
  const Instant start = std::chrono::steady_clock::now();
  const Failure late{ErrorCode::kTimeout, "the request's body came too slowly"};
  STOCKADE_CO_TRY(std::string part, co_await First(loop_, reader_.ReadBody(),
                                                   FailAfter<std::string>(loop_, patience_, late)));
  patience_ -= std::chrono::steady_clock::now() - start;
  patience_ = std::min(kPatience, patience_ + (kPatiencePerByte * std::ssize(part)));
  if (reader_.at_boundary()) body_read_.Notify();
  co_return part;
}

Task<Result<std::string>> Exchange::ReadBody(size_t limit, std::function<Status(size_t)> hold) {
  std::string body;
  while (head_.length.value_or(body.size()) <= limit) {
    STOCKADE_CO_TRY(const std::string part, co_await ReadPart());
    if (part.empty()) co_return body;
    body += part;
    STOCKADE_CO_CHECK(hold(body.size()));
  }
  co_return Failure{ErrorCode::kTooLarge,
                    Concat("the request's body is larger than the limit of ", FormatSize({limit}))};
}

Task<Status> Exchange::Send(Reply reply) {
  HttpHeaders& headers = reply.headers;
  if (!reader_.at_boundary() || reply.take_over) keeps_alive_ = false;
  if (!reply.type.empty()) headers.emplace_back("Content-Type", reply.type);
  if (reply.more && !head_.old_version) headers.emplace_back("Transfer-Encoding", "chunked");
  if (!reply.more && !reply.take_over && reply.status != 204) {
    headers.emplace_back("Content-Length", std::to_string(reply.body.size()));
  }
  if (!keeps_alive_ && !reply.take_over) headers.emplace_back("Connection", "close");
  std::string start =
      WriteHead(Concat("HTTP/1.1 ", reply.status, ' ', ReasonFor(reply.status)), headers);
  if (head_.method != "HEAD") start += std::exchange(reply.body, {});
  STOCKADE_CO_CHECK(co_await WriteSteadily(loop_, stream_, start));
  if (reply.take_over) co_return co_await reply.take_over(stream_);
  if (reply.more) co_return co_await Pour(reply);
  co_return Status();
}

Task<Status> Exchange::Pour(const Reply& reply) {
  while (true) {
    STOCKADE_CO_TRY(const std::string piece, co_await reply.more());
    const std::string framed = head_.old_version ? piece : WriteChunk(piece);
    STOCKADE_CO_CHECK(co_await WriteSteadily(loop_, stream_, framed));
    if (piece.empty()) co_return Status();
  }
}

Task<Status> Exchange::UntilGone() {
  // Only one task may read: first the handler, for the body, and after an upgrade for good.
  if (head_.method == "GET" && head_.Lists("upgrade", "websocket")) co_return co_await Forever();
  while (!reader_.at_boundary()) co_await body_read_.Wait();
  while (stream_.buffered().size() < kMaxHeadSize) {
    STOCKADE_CO_TRY(const bool more, co_await stream_.Fill());
    if (!more) co_return Failure{ErrorCode::kNetwork, "the client has gone"};
  }
  co_return co_await Forever();
}

}  // namespace stockade::http
