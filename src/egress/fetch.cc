#include "egress/fetch.h"

#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "egress/exchange.h"

namespace stockade {
namespace {

Failure Invalid(std::string message) { return {ErrorCode::kInvalid, std::move(message)}; }

// A header is bytes, so in JSON each character stands for one, as in Latin-1.
std::string AsCharacters(std::string_view bytes) {
  std::string text;
  for (const unsigned char byte : bytes) {
    if (byte >= 0x80) text += static_cast<char>(0xC0 | byte >> 6);
    text += static_cast<char>(byte >= 0x80 ? byte & 0xBF : byte);
  }
  return text;
}

// `text` is valid UTF-8.
Result<std::string> AsBytes(std::string_view text) {
  std::string bytes;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto lead = static_cast<unsigned char>(text[at]);
    if (lead > 0xC3) return Invalid("a header's value holds a character beyond Latin-1");
    bytes += static_cast<char>(lead < 0x80 ? lead : lead << 6 | (text.at(++at) & 0x3F));
  }
  return bytes;
}

Result<HttpHeaders> ParseHeaders(const Json& list) {
  HttpHeaders headers;
  if (list.is_null()) return headers;
  if (list.array() == nullptr) return Invalid("the headers must be a list");
  for (const Json& entry : *list.array()) {
    const Json::Array* pair = entry.array();
    if (pair == nullptr || pair->size() != 2 || (*pair)[1].string() == nullptr ||
        !IsToken((*pair)[0].StringOr("")) || !IsHeaderValue(*(*pair)[1].string())) {
      return Invalid("a header's name or value holds a character that HTTP does not allow");
    }
    STOCKADE_TRY(std::string value, AsBytes(Trim(*(*pair)[1].string())));
    headers.emplace_back(*(*pair)[0].string(), std::move(value));
  }
  return headers;
}

struct Request {
  HttpUrl url;
  HttpHead head;
  bool takes_codings = false;
};

Result<Request> ParseRequest(const Egress::Parcel& request) {
  if (request.head.size() > kMaxHeadSize) return Invalid("the request's head is over 64 KiB");
  STOCKADE_TRY(const Json fields, Json::Parse(request.head));
  HttpHead head{.method = std::string(fields["method"].StringOr("")),
                .length = request.body.size()};
  if (!IsToken(head.method) || ToLower(head.method) == "connect") {
    return Invalid("that method cannot be used");
  }
  STOCKADE_TRY(HttpUrl url, HttpUrl::Parse(fields["url"].StringOr("")));
  STOCKADE_TRY(head.headers, ParseHeaders(fields["headers"]));
  // Servers want to be told a length with these, even of nothing. The true one is written later.
  if (head.method == "POST" || head.method == "PUT" || head.method == "PATCH") {
    head.headers.emplace_back("Content-Length", "");
  }
  return Request{std::move(url), std::move(head), fields["codings"].IsTrue()};
}

class Fetcher : public Requester {
 public:
  Fetcher(EgressContext& context, std::string body, bool takes_codings)
      : context_(context),
        body_(std::move(body)),
        takes_codings_(takes_codings),
        held_(context.fetched_bytes) {}

  Task<Result<std::string>> ReadBody() override {
    if (read_ > 0 && read_ < body_.size()) co_await Yield(context_.loop);
    std::string piece = body_.substr(read_, Stream::kMaxRead);
    read_ += piece.size();
    co_return piece;
  }
  Task<Status> UntilClosed() override { return Forever(); }
  bool TakesCodings() const override { return takes_codings_; }

  void BeginReply(HttpHead head, bool has_body) override {
    if (has_body) promised_ = head.length.value_or(0);
    if (head.length) head.headers.emplace_back("Content-Length", std::to_string(*head.length));
    Json::Array headers;
    for (auto& [name, value] : head.headers) {
      headers.emplace_back(Json::Array{std::move(name), AsCharacters(value)});
    }
    reply_.head = Json(Json::Object{{"status", head.status},
                                    {"reason", AsCharacters(head.reason)},
                                    {"headers", std::move(headers)}})
                      .Dump();
  }

  Task<Status> WriteReply(std::string_view bytes, bool /*last*/) override {
    const EgressLimits& limits = context_.limits;
    if (promised_ > limits.fetch_body || reply_.body.size() + bytes.size() > limits.fetch_body) {
      co_return Failure{ErrorCode::kNetwork,
                        Concat("the reply is larger than ", limits.fetch_body,
                               " bytes: ask for parts of it with a Range header")};
    }
    if (context_.fetched_bytes + bytes.size() > limits.fetch_bodies) {
      co_return Failure{ErrorCode::kNetwork,
                        Concat("the replies under way are larger than ", limits.fetch_bodies,
                               " bytes in all: fetch fewer at once")};
    }
    held_.Add(bytes.size());
    reply_.body += bytes;
    co_return Status();
  }

  Egress::Parcel TakeReply() { return std::move(reply_); }

 private:
  EgressContext& context_;
  std::string body_;
  bool takes_codings_;
  size_t read_ = 0;
  uint64_t promised_ = 0;
  Egress::Parcel reply_;
  Share held_;
};

}  // namespace

Task<Egress::Parcel> ServeFetch(EgressContext& context, Egress::Parcel request) {
  NetworkGate& gate = context.gate;
  Result<Request> parsed = ParseRequest(request);
  if (!parsed.ok()) {
    co_return RefuseFetch(gate, kFetchTarget, DenyMalformed(gate, kFetchTarget, parsed.failure()));
  }
  const Endpoint endpoint = parsed->url.endpoint;
  const Result<std::unique_ptr<Route>> route = Route::Admit(context.loop, gate, endpoint);
  if (!route.ok()) co_return RefuseFetch(gate, endpoint.ToString(), route.failure());

  Fetcher fetcher(context, std::move(request.body), parsed->takes_codings);
  const Status outcome = co_await (*route)->Guard(
      Exchange(context, **route, std::move(parsed->url), std::move(parsed->head), fetcher));
  if (!outcome.ok()) co_return RefuseFetch(gate, endpoint.ToString(), outcome.failure());
  co_return fetcher.TakeReply();
}

Egress::Parcel RefuseFetch(NetworkGate& gate, std::string_view target, const Failure& failure) {
  const bool denied = failure.code == ErrorCode::kDenied || failure.code == ErrorCode::kInvalid;
  Json head;
  head.Set(denied ? "denied" : "error", Explain(gate, target, failure));
  return {.head = head.Dump()};
}

}  // namespace stockade
