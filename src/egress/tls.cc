#include "egress/tls.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <optional>

#include "egress/openssl.h"

namespace stockade {
namespace {

// A peer that makes us answer, and never lets the answers out, is cut off at this size.
constexpr size_t kMaxUnsent = 64 << 10;

class TlsStream : public Stream {
 public:
  TlsStream(std::unique_ptr<Stream> inner, Openssl<SSL> session)
      : inner_(std::move(inner)), session_(std::move(session)) {
    SSL_set_bio(session_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  }

  Task<Status> Handshake() {
    while (true) {
      ERR_clear_error();
      const int outcome = SSL_do_handshake(session_.get());
      if (outcome == 1) co_return co_await Flush();
      if (SSL_get_error(session_.get(), outcome) != SSL_ERROR_WANT_READ) {
        const Failure failure = HandshakeFailure();
        // The alert tells the peer why.
        if ((co_await Flush()).ok()) (void)co_await inner_->Finish();
        co_return failure;
      }
      STOCKADE_CO_CHECK(co_await Flush());
      STOCKADE_CO_TRY(const bool more, co_await Feed());
      if (!more)
        co_return Failure{ErrorCode::kNetwork, "the connection ended in the TLS handshake"};
    }
  }

  // It never writes, so that another task may. What it has to say goes out with the next write.
  Task<Result<std::string>> Read() override {
    while (true) {
      STOCKADE_CO_TRY(std::optional<std::string> bytes, Decrypt());
      if (bytes) co_return std::move(*bytes);
      STOCKADE_CO_TRY(const bool more, co_await Feed());
      if (more) continue;
      // Many peers close without TLS's own farewell.
      if (SSL_has_pending(session_.get()) == 0) co_return std::string();
      co_return Failure{ErrorCode::kNetwork, "the connection ended inside a TLS record"};
    }
  }

  Task<Status> Write(std::string_view bytes) override {
    while (!bytes.empty()) {
      const std::string_view piece = bytes.substr(0, kMaxRead);
      bytes.remove_prefix(piece.size());
      ERR_clear_error();
      if (SSL_write(session_.get(), piece.data(), static_cast<int>(piece.size())) <= 0) {
        co_return OpensslFailure(ErrorCode::kNetwork, "TLS failed");
      }
      STOCKADE_CO_CHECK(co_await Flush());
    }
    co_return Status();
  }

  Task<Status> Finish() override {
    SSL_shutdown(session_.get());
    ERR_clear_error();
    (void)co_await Flush();  // The peer need not wait for the farewell.
    co_return co_await inner_->Finish();
  }

 private:
  Failure HandshakeFailure() const {
    const int64_t verdict = SSL_get_verify_result(session_.get());
    if (verdict == X509_V_OK || SSL_get_verify_mode(session_.get()) == SSL_VERIFY_NONE) {
      return OpensslFailure(ErrorCode::kNetwork, "the TLS handshake failed");
    }
    ERR_clear_error();
    return {ErrorCode::kNetwork, Concat("the server's certificate is not trusted: ",
                                        X509_verify_cert_error_string(verdict))};
  }

  // Nothing, if more must arrive first.
  Result<std::optional<std::string>> Decrypt() {
    std::array<char, kMaxRead> buffer;
    size_t size = 0;
    ERR_clear_error();
    while (!ended_ && !broken_ && size < buffer.size()) {
      const int got =
          SSL_read(session_.get(), &buffer[size], static_cast<int>(buffer.size() - size));
      if (got > 0) {
        size += got;
        continue;
      }
      const int error = SSL_get_error(session_.get(), got);
      if (error == SSL_ERROR_WANT_READ) break;
      ended_ = error == SSL_ERROR_ZERO_RETURN;
      if (!ended_) broken_ = OpensslFailure(ErrorCode::kNetwork, "TLS failed");
    }
    if (size > 0 || ended_) return std::string(buffer.data(), size);
    if (broken_) return *broken_;
    if (BIO_ctrl_pending(SSL_get_wbio(session_.get())) > kMaxUnsent) {
      return Failure{ErrorCode::kNetwork, "the peer sent too many TLS control messages"};
    }
    return std::nullopt;
  }

  Task<Result<bool>> Feed() {
    STOCKADE_CO_TRY(const std::string bytes, co_await inner_->Read());
    BIO_write(SSL_get_rbio(session_.get()), bytes.data(), static_cast<int>(bytes.size()));
    co_return !bytes.empty();
  }

  Task<Status> Flush() {
    BIO* out = SSL_get_wbio(session_.get());
    std::string bytes(BIO_ctrl_pending(out), '\0');
    if (bytes.empty()) co_return Status();
    BIO_read(out, bytes.data(), static_cast<int>(bytes.size()));
    co_return co_await inner_->Write(bytes);
  }

  std::unique_ptr<Stream> inner_;
  Openssl<SSL> session_;
  bool ended_ = false;
  std::optional<Failure> broken_;
};

Task<Result<std::unique_ptr<Stream>>> Start(std::unique_ptr<Stream> inner, Openssl<SSL> session) {
  auto stream = std::make_unique<TlsStream>(std::move(inner), std::move(session));
  STOCKADE_CO_CHECK(co_await stream->Handshake());
  co_return std::move(stream);
}

std::string EndPointHash(X509* certificate) {
  int kind = NID_undef;
  if (certificate != nullptr)
    X509_get_signature_info(certificate, &kind, nullptr, nullptr, nullptr);
  const EVP_MD* hash =
      kind == NID_md5 || kind == NID_sha1 ? EVP_sha256() : EVP_get_digestbynid(kind);
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  if (hash == nullptr || X509_digest(certificate, hash, digest.data(), &size) != 1) return {};
  return {digest.begin(), digest.begin() + size};
}

Result<TlsContext> MakeContext(const SSL_METHOD* method) {
  // The host's openssl.cnf is for another build of the library, and may name modules to load.
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  TlsContext context(SSL_CTX_new(method), SSL_CTX_free);
  if (!context) return OpensslFailure(ErrorCode::kInternal, "cannot set up TLS");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  return context;
}

// The library's own default paths are those of the system that it was built on.
void AddHostAuthorities(SSL_CTX* context) {
  const char* file = std::getenv("SSL_CERT_FILE");
  const char* folder = std::getenv("SSL_CERT_DIR");
  if (file != nullptr) SSL_CTX_load_verify_file(context, file);
  SSL_CTX_load_verify_dir(context, folder != nullptr ? folder : "/etc/ssl/certs");
  // Debian's folder is complete, and is read as needed. Elsewhere a whole bundle must be parsed.
  if (file == nullptr && access("/etc/debian_version", F_OK) != 0) {
    for (const char* bundle :
         {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
          "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
      if (SSL_CTX_load_verify_file(context, bundle) == 1) break;
    }
  }
  ERR_clear_error();
}

int ChooseHttp1(SSL* /*session*/, const unsigned char** chosen, unsigned char* chosen_size,
                const unsigned char* offered, unsigned offered_size, void* /*argument*/) {
  constexpr std::string_view kHttp1 = "\x08http/1.1";
  const std::string_view list(reinterpret_cast<const char*>(offered), offered_size);
  for (size_t at = 0; at < list.size(); at += 1 + offered[at]) {
    if (!list.substr(at).starts_with(kHttp1)) continue;
    *chosen = offered + at + 1;
    *chosen_size = offered[at];
    return SSL_TLSEXT_ERR_OK;
  }
  return SSL_TLSEXT_ERR_NOACK;
}

}  // namespace

Result<TlsContext> TrustOnly(std::string_view pem) {
  STOCKADE_TRY(TlsContext context, MakeContext(TLS_client_method()));
  X509_STORE* store = SSL_CTX_get_cert_store(context.get());
  // A company may hand out an intermediate authority alone.
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  if (pem.empty()) return context;
  const Openssl<BIO> text(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
  int count = 0;
  while (const Openssl<X509> authority{PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr)}) {
    count += X509_STORE_add_cert(store, authority.get());
  }
  if (count == 0 || ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    return OpensslFailure(ErrorCode::kNetwork, "the certificate authority is not valid PEM");
  }
  ERR_clear_error();
  return context;
}

Result<TlsContext> TrustHostAnd(std::string_view pem) {
  STOCKADE_TRY(TlsContext context, TrustOnly(pem));
  AddHostAuthorities(context.get());
  return context;
}

Result<TlsContext> MakeServerContext() {
  STOCKADE_TRY(TlsContext context, MakeContext(TLS_server_method()));
  SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_set_alpn_select_cb(context.get(), ChooseHttp1, nullptr);
  return context;
}

Task<Result<std::unique_ptr<Stream>>> ConnectTls(std::unique_ptr<Stream> server, TlsContext trust,
                                                 std::string host, TlsCheck check,
                                                 std::string* end_point) {
  Openssl<SSL> session(SSL_new(trust.get()));
  if (!session) co_return OpensslFailure(ErrorCode::kInternal, "cannot set up TLS");
  SSL_set_connect_state(session.get());
  if (check != TlsCheck::kNothing) SSL_set_verify(session.get(), SSL_VERIFY_PEER, nullptr);

  ASN1_OCTET_STRING* address = a2i_IPADDRESS(host.c_str());
  if (address == nullptr) SSL_set_tlsext_host_name(session.get(), host.c_str());
  ASN1_OCTET_STRING_free(address);
  if (check == TlsCheck::kChainAndName) {
    SSL_set_hostflags(session.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    // It takes addresses too, and would take an empty name as leave to check none.
    if (host.empty() || SSL_set1_host(session.get(), host.c_str()) != 1) {
      co_return OpensslFailure(ErrorCode::kNetwork, "cannot check the server's name");
    }
  }
  const SSL* started = session.get();
  STOCKADE_CO_TRY(std::unique_ptr<Stream> stream,
                  co_await Start(std::move(server), std::move(session)));
  if (end_point != nullptr) *end_point = EndPointHash(SSL_get0_peer_certificate(started));
  co_return stream;
}

Task<Result<std::unique_ptr<Stream>>> AcceptTls(std::unique_ptr<Stream> client,
                                                TlsContext identity) {
  Openssl<SSL> session(SSL_new(identity.get()));
  if (!session) co_return OpensslFailure(ErrorCode::kInternal, "cannot set up TLS");
  SSL_set_accept_state(session.get());
  co_return co_await Start(std::move(client), std::move(session));
}

}  // namespace stockade
