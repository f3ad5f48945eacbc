#include "egress/postgres/link.h"

#include "base/fd.h"
#include "base/text.h"
#include "egress/network.h"
#include "egress/postgres/password.h"

namespace stockade::postgres {
namespace {

constexpr size_t kMaxAuthorityFile = 4 << 20;

enum Step : uint8_t {
  kAccepted = 0,
  kCleartext = 3,
  kMd5 = 5,
  kSasl = 10,
  kSaslChallenge = 11,
  kSaslEnd = 12,
};

struct Request {
  uint32_t step = 0;
  std::string data;
};

Failure Failed(std::string_view why) { return {ErrorCode::kNetwork, std::string(why)}; }

// As in libpq, naming an authority has it checked in any mode. Public authorities sign for anyone,
// so with those a chain alone would prove nothing.
TlsCheck CheckFor(const DatabaseUrl& url) {
  if (url.ssl_mode == SslMode::kVerifyFull) return TlsCheck::kChainAndName;
  if (!url.ssl_root_cert.empty()) return TlsCheck::kChainOnly;
  return url.ssl_mode == SslMode::kVerifyCa ? TlsCheck::kChainAndName : TlsCheck::kNothing;
}

Result<TlsContext> TrustFor(Context& context, const DatabaseUrl& url) {
  if (url.ssl_root_cert.empty()) return context.network.Trust(context.gate.policy());
  const Result<std::string> pem = ReadFile(url.ssl_root_cert, kMaxAuthorityFile);
  if (!pem.ok() || pem->empty()) return Failed("the file that sslrootcert names cannot be read");
  return TrustOnly(*pem);
}

Task<Result<Request>> ReadRequest(BufferedStream& server) {
  STOCKADE_CO_TRY(const Message message, co_await ReadReply(server));
  std::string_view rest = message.body;
  const std::optional<uint32_t> step = TakeInt32(rest);
  if (message.kind != 'R' || !step) co_return Malformed("the server does not speak PostgreSQL");
  co_return Request{*step, std::string(rest)};
}

Task<Result<std::string>> Exchange(BufferedStream& server, std::string answer, Step expected) {
  const std::string message = Frame('p', answer);
  if (!answer.empty()) STOCKADE_CO_CHECK(co_await server.Write(message));
  STOCKADE_CO_TRY(Request request, co_await ReadRequest(server));
  if (request.step != expected) co_return Malformed("the server left out a step of the login");
  co_return std::move(request.data);
}

Task<Status> ProveByScram(Context& context, Link& link, const DatabaseUrl& url, bool bind) {
  STOCKADE_CO_TRY(std::string nonce, MakeNonce());
  const auto scram = std::make_shared<Scram>(url.password, std::move(nonce), link.end_point, bind);
  const std::string first = Concat(Terminated(bind ? "SCRAM-SHA-256-PLUS" : "SCRAM-SHA-256"),
                                   Int32(scram->First().size()), scram->First());
  STOCKADE_CO_TRY(const std::string challenge,
                  co_await Exchange(*link.server, first, kSaslChallenge));

  const auto answer = std::make_shared<Result<std::string>>("");
  const HelperThread::Work work = [scram, challenge, answer] {
    *answer = scram->Answer(challenge);
  };
  STOCKADE_CO_CHECK(co_await context.network.helper().Run(&context, work));
  STOCKADE_CO_CHECK(*answer);

  STOCKADE_CO_TRY(const std::string last, co_await Exchange(*link.server, **answer, kSaslEnd));
  if (!scram->Verify(last)) co_return Failed("the server does not know the password");
  co_return Status();
}

}  // namespace

Task<Result<Link>> Dial(Context& context, const SessionGrant& grant) {
  const DatabaseUrl& url = grant.database().url;
  STOCKADE_CO_TRY(std::unique_ptr<Stream> server, co_await context.network.Connect(grant));
  Link link;
  if (url.ssl_mode != SslMode::kDisable && url.socket.empty()) {
    const std::string request = FrameFirst(kTlsRequest, "");
    STOCKADE_CO_CHECK(co_await server->Write(request));
    // One byte and no more: anything after it could pass for what came through TLS.
    STOCKADE_CO_TRY(const std::string answer, co_await server->Read());
    if (answer == "S") {
      STOCKADE_CO_TRY(const TlsContext trust, TrustFor(context, url));
      const std::string host = url.server.host.text();
      STOCKADE_CO_TRY(server, co_await ConnectTls(std::move(server), trust, host, CheckFor(url),
                                                  &link.end_point));
    } else if (answer != "N") {
      co_return Malformed("the server does not speak PostgreSQL");
    } else if (url.ssl_mode != SslMode::kPrefer) {
      co_return Failed("the server has no TLS, which sslmode requires");
    }
  }
  if (!url.allow_channel_binding) link.end_point.clear();
  link.server = std::make_unique<BufferedStream>(std::move(server));
  co_return link;
}

Task<Status> Authenticate(Context& context, Link& link, const DatabaseUrl& url) {
  STOCKADE_CO_TRY(const Request request, co_await ReadRequest(*link.server));
  const bool bind = request.step == kSasl && !link.end_point.empty() &&
                    request.data.find(Terminated("SCRAM-SHA-256-PLUS")) != std::string::npos;
  if (url.require_channel_binding && !bind) {
    co_return Failed("the server offers no channel binding, which the URL requires");
  }
  if (request.step == kAccepted) co_return Status();
  if (request.step != kCleartext && request.step != kMd5 && request.step != kSasl) {
    co_return Failed("the server asks for a login other than by password");
  }
  if (url.password.empty())
    co_return Failed("the server asks for a password, and the URL has none");

  std::string answer;
  if (request.step == kCleartext) answer = Terminated(url.password);
  if (request.step == kMd5) answer = Terminated(Md5Answer(url.user, url.password, request.data));
  if (request.step == kSasl) STOCKADE_CO_CHECK(co_await ProveByScram(context, link, url, bind));
  STOCKADE_CO_CHECK(co_await Exchange(*link.server, answer, kAccepted));
  co_return Status();
}

Task<Result<Message>> ReadReply(BufferedStream& server) {
  while (true) {
    STOCKADE_CO_TRY(Message message, co_await ReadMessage(server));
    if (message.kind == 'E') co_return Failed(RepairUtf8(ErrorField(message.body, 'M')));
    if (message.kind != 'N') co_return message;
  }
}

}  // namespace stockade::postgres
