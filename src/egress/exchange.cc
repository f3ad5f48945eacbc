#include "egress/exchange.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/text.h"
#include "egress/gunzip.h"
#include "egress/http_reader.h"
#include "egress/splice.h"

namespace stockade {
namespace {

constexpr int kSwitchingProtocols = 101;
constexpr int kProxyWantsLogin = 407;
constexpr int kMaxInterimReplies = 16;
// For a pause in a reply whose guest may have gone.
constexpr Duration kPatience = std::chrono::seconds(2);

// With these, a server acts on another method or path than the one that was judged.
constexpr std::array<std::string_view, 5> kOverrides = {"x-http-method", "x-http-method-override",
                                                        "x-method-override", "x-original-url",
                                                        "x-rewrite-url"};

Failure BadReply(std::string_view why) {
  return {ErrorCode::kNetwork, Concat("bad reply from the server: ", why)};
}

// Nonsense from a server is a failure of the network, and no fault of the guest's.
template <typename T>
Result<T> FromServer(Result<T> result) {
  if (result.ok() || result.failure().code != ErrorCode::kInvalid) return result;
  return BadReply(result.failure().message);
}

class Exchanger {
 public:
  Exchanger(EgressContext& context, Route& route, HttpUrl url, HttpHead request, Requester& guest)
      : context_(context),
        route_(route),
        url_(std::move(url)),
        request_(std::move(request)),
        guest_(guest),
        redactor_(context.gate.NewRedactor(route.grant())) {}

  ~Exchanger() { (void)Record("the connection was closed"); }

  Task<Status> Run() {
    STOCKADE_CO_CHECK(CheckHeaders());
    STOCKADE_CO_TRY(
        grant_, context_.gate.AdmitRequest(route_.grant(), request_.method, url_.path, url_.tls));
    const Status outcome = co_await Perform();
    STOCKADE_CO_CHECK(Record(outcome.ok() ? "" : outcome.failure().message));
    if (!outcome.ok() || status_ != kSwitchingProtocols) co_return outcome;
    // Nothing is held back, since such a server may well echo the guest's guesses.
    const Redactor at_once = Redactor::WithoutDelay(context_.gate.policy().secrets);
    co_return co_await Splice(context_, route_, *guest_.Upgradable(), *server_, at_once);
  }

 private:
  Status CheckHeaders() {
    const std::vector<std::string_view> hosts = request_.Values("host");
    for (const std::string_view host : hosts) {
      STOCKADE_CHECK(route_.CheckClaim("the Host header", host));
    }
    // As the guest spelled it, since it may have signed it.
    host_ = hosts.empty() ? url_.Authority() : std::string(hosts[0]);

    // HTTP/2 would hide the requests that follow. An offer of it is one that may be ignored.
    if (guest_.Upgradable() != nullptr && request_.Lists("connection", "upgrade") &&
        request_.Tokens("upgrade").size() == 1 && !request_.Lists("upgrade", "h2c")) {
      upgrade_ = request_.Values("upgrade")[0];
    }
    const std::optional<std::string> rule = route_.NarrowingRule();
    if (!rule) return {};
    if (!upgrade_.empty()) {
      return route_.Deny(*rule, "an upgraded connection cannot be held to methods and paths");
    }
    for (const auto& header : request_.headers) {
      if (std::ranges::count(kOverrides, FoldHeaderName(header.first)) == 0) continue;
      return route_.Deny(*rule, Concat(header.first, " would change the method or the path"));
    }
    return {};
  }

  Status Record(std::string_view error) {
    if (!grant_) return {};
    return context_.gate.FinishRequest(route_.grant(), *std::exchange(grant_, std::nullopt),
                                       status_, error);
  }

  Task<Status> Perform() {
    STOCKADE_CO_TRY(const std::string head, Rewrite());
    server_ = context_.upstream.Reuse(route_.grant(), url_.tls);
    if (server_) {
      // The server may be closing it just now. Only a request that changes nothing goes twice.
      const Status outcome = co_await Converse(head);
      const bool harmless =
          request_.length == 0U && (request_.method == "GET" || request_.method == "HEAD");
      if (outcome.ok() || !harmless || !closed_in_silence_) co_return outcome;
    }
    STOCKADE_CO_TRY(server_, co_await context_.upstream.OpenForRequests(route_.grant(), url_.tls));
    co_return co_await Converse(head);
  }

  // A secret could not be found in a compressed body.
  bool NeedsPlainBody() const { return !guest_.TakesCodings() || redactor_.awaits(); }
  // A server that does not read a body takes it for the next request, which was never judged. So
  // none may follow a body that the method has no use for, or one that the server refused.
  bool HasOddBody() const {
    const std::string& method = request_.method;
    return request_.length != 0U && method != "POST" && method != "PUT" && method != "PATCH";
  }
  bool MayBeUnread() const { return HasOddBody() || (request_.length != 0U && status_ >= 300); }

  const UpstreamProxy* Proxy() const {
    return context_.upstream.PlainProxy(url_.endpoint, url_.tls);
  }

  // A body of known length is charged here, so that no server gets half of one that is too large.
  Result<std::string> Rewrite() {
    const bool states_length = !request_.Values("content-length").empty();
    request_.RemoveHopHeaders();
    request_.Remove("host");
    request_.Remove("expect");
    HttpHeaders& headers = request_.headers;
    headers.emplace(headers.begin(), "Host", host_);
    if (NeedsPlainBody()) {
      request_.Remove("accept-encoding");
      request_.Remove("sec-websocket-extensions");
      headers.emplace_back("Accept-Encoding", "identity");
    }
    if (!request_.length) {
      headers.emplace_back("Transfer-Encoding", "chunked");
    } else if (states_length || *request_.length > 0) {
      headers.emplace_back("Content-Length", std::to_string(*request_.length));
    }
    if (!upgrade_.empty()) {
      headers.emplace_back("Connection", "Upgrade");
      headers.emplace_back("Upgrade", upgrade_);
    }
    if (HasOddBody()) headers.emplace_back("Connection", "close");
    const std::string origin = Proxy() != nullptr ? "http://" + url_.Authority() : "";
    const std::string line =
        Concat(request_.method, ' ', origin, url_.path.ToString(), " HTTP/1.1");
    STOCKADE_CHECK(context_.gate.AdmitUpload(
        route_.grant(), WriteHead(line, headers).size() + request_.length.value_or(0)));

    for (const auto& header : grant_->headers()) request_.Remove(header.first);
    headers.insert(headers.end(), grant_->headers().begin(), grant_->headers().end());
    if (Proxy() != nullptr && !Proxy()->authorization.empty()) {
      headers.emplace_back("Proxy-Authorization", Proxy()->authorization);
    }
    return WriteHead(line, headers);
  }

  // A server may answer before it has read all, so the two directions run side by side.
  Task<Status> Converse(const std::string& head) {
    sent_ = false;
    STOCKADE_CO_CHECK(co_await guest_.InviteBody());
    STOCKADE_CO_CHECK(co_await First(context_.loop, SendAndWait(head), Receive()));
    if (!sent_ || status_ == kSwitchingProtocols) co_return Status();
    if (reusable_ && !MayBeUnread()) {
      context_.upstream.Keep(url_.endpoint, url_.tls, std::move(server_));
    } else {
      Upstream::Retire(std::move(server_));
    }
    co_return Status();
  }

  // Ends only with a failure.
  Task<Status> SendAndWait(const std::string& head) {
    STOCKADE_CO_CHECK(co_await Send(head));
    co_return co_await First(context_.loop, UntilOverdue(), UntilAbandoned());
  }

  Task<Status> UntilOverdue() {
    const Status late =
        co_await Within(context_.loop, context_.limits.reply, "the reply", Forever());
    if (status_ == 0) co_return late;
    co_return co_await Forever();
  }

  // Only writing shows whether a guest closed both directions, so a silent server is given up.
  Task<Status> UntilAbandoned() {
    STOCKADE_CO_CHECK(co_await guest_.UntilClosed());
    Timer timer(context_.loop);
    do {
      heard_ = false;
      co_await Sleep(timer, status_ == 0 ? context_.limits.opening : kPatience);
    } while (heard_ || delivering_);
    co_return Failure{ErrorCode::kNetwork, "the guest closed the connection"};
  }

  // It is no failure if the server stops listening: its reply may say why.
  Task<Status> Send(const std::string& head) {
    Status written = co_await server_->Write(head);
    for (bool more = request_.length != 0U; more && written.ok();) {
      STOCKADE_CO_TRY(std::string bytes, co_await guest_.ReadBody());
      more = !bytes.empty();
      const size_t unpaid = request_.length ? 0 : bytes.size();
      STOCKADE_CO_CHECK(context_.gate.AdmitUpload(route_.grant(), unpaid));
      if (!request_.length) bytes = WriteChunk(bytes);
      written = co_await server_->Write(bytes);
    }
    sent_ = written.ok();
    co_return Status();
  }

  Task<Result<HttpHead>> ReadFinalHead(HttpReader& reader) {
    const Result<bool> spoke = co_await server_->Fill();
    closed_in_silence_ = !spoke.ok() || !*spoke;
    if (!spoke.ok()) co_return spoke.failure();
    for (int i = 0; i < kMaxInterimReplies; ++i) {
      STOCKADE_CO_TRY(HttpHead head,
                      FromServer(co_await reader.ReadReply(request_.method == "HEAD")));
      if (head.status == kSwitchingProtocols && upgrade_.empty()) {
        co_return BadReply("it switched protocols unasked");
      }
      if (head.status == kProxyWantsLogin && Proxy() != nullptr) {
        co_return Failure{ErrorCode::kNetwork, "the upstream proxy: it refused, with status 407"};
      }
      if (head.status >= 200 || head.status == kSwitchingProtocols) co_return head;
    }
    co_return BadReply("too many interim replies");
  }

  Task<Status> Receive() {
    HttpReader reader(*server_);
    STOCKADE_CO_TRY(HttpHead head, co_await ReadFinalHead(reader));
    status_ = head.status;
    heard_ = true;
    const bool keeps_alive = head.KeepsAlive();
    const bool has_body = !reader.at_boundary();
    if (has_body) STOCKADE_CO_CHECK(ChooseDecoding(head));
    guest_.BeginReply(Clean(std::move(head)), has_body);
    // The head waits for the body only if that has come too.
    if (has_body && server_->buffered().empty()) {
      STOCKADE_CO_CHECK(co_await guest_.WriteReply("", false));
    }
    for (bool last = false; !last;) {
      STOCKADE_CO_TRY(std::string bytes, FromServer(co_await reader.ReadBody()));
      route_.grant().CountDownload(bytes.size());
      last = bytes.empty() || reader.at_boundary();
      delivering_ = true;
      STOCKADE_CO_CHECK(co_await Decode(std::move(bytes), last));
      delivering_ = false;
      heard_ = true;
    }
    reusable_ = keeps_alive && reader.at_boundary();
    co_return Status();
  }

  Status ChooseDecoding(HttpHead& head) {
    std::vector<std::string> codings = head.Tokens("content-encoding");
    std::erase(codings, "identity");
    if (codings.empty() || !NeedsPlainBody()) return {};
    if (codings.size() > 1 ||
        (codings[0] != "gzip" && codings[0] != "x-gzip" && codings[0] != "deflate")) {
      if (!redactor_.awaits()) return {};
      return BadReply("its body has a content coding that was not asked for, and cannot be read");
    }
    gunzip_.emplace();
    head.Remove("content-encoding");
    head.length.reset();
    return {};
  }

  HttpHead Clean(HttpHead head) const {
    head.RemoveHopHeaders();
    head.Remove(kRefusalHeader);
    head.Remove("alt-svc");  // It would send clients to ports and protocols that lead nowhere.
    if (head.status == kSwitchingProtocols) head.headers.emplace_back("Upgrade", upgrade_);
    head.reason = redactor_.Redact(std::move(head.reason));
    for (auto& [name, value] : head.headers) {
      name = redactor_.Redact(std::move(name));
      value = redactor_.Redact(std::move(value));
    }
    return head;
  }

  Task<Status> Decode(std::string bytes, bool last) {
    if (!gunzip_) co_return co_await Deliver(std::move(bytes), last);
    gunzip_->Feed(std::move(bytes));
    while (true) {
      STOCKADE_CO_TRY(std::string piece, gunzip_->Next());
      if (piece.empty()) break;
      STOCKADE_CO_CHECK(co_await Deliver(std::move(piece), false));
      co_await Yield(context_.loop);  // A few bytes can stand for very many.
    }
    if (!last) co_return Status();
    STOCKADE_CO_CHECK(gunzip_->CheckEnd());
    co_return co_await Deliver(std::string(), true);
  }

  Task<Status> Deliver(std::string bytes, bool last) {
    if (!redactor_.empty()) bytes = redactor_.Feed(bytes);
    if (last) bytes += redactor_.Flush();
    co_return co_await guest_.WriteReply(bytes, last);
  }

  EgressContext& context_;
  Route& route_;
  const HttpUrl url_;
  HttpHead request_;
  Requester& guest_;
  Redactor redactor_;
  std::string host_;
  std::string upgrade_;
  std::optional<RequestGrant> grant_;  // Until its outcome is logged.
  Upstream::Link server_;
  std::optional<Gunzip> gunzip_;
  int status_ = 0;
  bool sent_ = false;
  bool heard_ = false;
  bool delivering_ = false;
  bool reusable_ = false;
  bool closed_in_silence_ = false;
};

}  // namespace

Task<Status> Exchange(EgressContext& context, Route& route, HttpUrl url, HttpHead request,
                      Requester& guest) {
  Exchanger exchanger(context, route, std::move(url), std::move(request), guest);
  co_return co_await exchanger.Run();
}

std::string Explain(NetworkGate& gate, std::string_view target, const Failure& failure) {
  if (failure.code == ErrorCode::kDenied || failure.code == ErrorCode::kInvalid) {
    return failure.message;
  }
  return Concat(target, ": ", gate.NewRedactor().Redact(failure.message));
}

}  // namespace stockade
