#include "egress/authority.h"

#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <map>
#include <utility>
#include <vector>

#include "egress/openssl.h"
#include "egress/route.h"

namespace stockade {
namespace {

constexpr size_t kMaxIdentities = 64;
constexpr int kValidDays = 825;

using Extensions = std::vector<std::pair<int, std::string>>;

Failure CannotSign() { return OpensslFailure(ErrorCode::kInternal, "cannot make a certificate"); }

// Without an `issuer`, it signs itself. Strict clients want the key identifiers.
Result<Openssl<X509>> Sign(std::string_view title, EVP_PKEY* key, Extensions extensions,
                           X509* issuer, EVP_PKEY* issuer_key) {
  Openssl<X509> made(X509_new());
  X509* certificate = made.get();
  uint64_t serial = 0;
  if (!made || RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) != 1) {
    return CannotSign();
  }
  if (issuer == nullptr) issuer = certificate;
  const std::string name = Concat(title, ' ', serial);
  const bool filled =
      X509_set_version(certificate, X509_VERSION_3) == 1 &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) == 1 &&
      X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, nullptr) != nullptr &&
      X509_time_adj_ex(X509_getm_notAfter(certificate), kValidDays - 1, 0, nullptr) != nullptr &&
      X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1,
                                 0) == 1 &&
      X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
      X509_set_pubkey(certificate, key) == 1;
  if (!filled) return CannotSign();

  extensions.emplace_back(NID_subject_key_identifier, "hash");
  if (issuer != certificate) extensions.emplace_back(NID_authority_key_identifier, "keyid:always");
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const Openssl<X509_EXTENSION> extension(
        X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
    if (!extension || X509_add_ext(certificate, extension.get(), -1) != 1) return CannotSign();
  }
  if (X509_sign(certificate, issuer_key, EVP_sha256()) <= 0) return CannotSign();
  return made;
}

// A Host holds no comma, so it cannot add to the list.
std::string AlternativeNames(const Host& host) {
  if (IsLocalhost(host)) return "DNS:localhost,IP:127.0.0.1,IP:::1";
  return Concat(host.address() ? "IP:" : "DNS:", host.text());
}

}  // namespace

struct Authority::State {
  Openssl<EVP_PKEY> key;
  Openssl<EVP_PKEY> server_key;
  Openssl<X509> certificate;
  std::map<std::string, TlsContext> identities;
};

Authority::Authority() = default;
Authority::~Authority() = default;

Status Authority::Prepare() {
  if (state_) return {};
  OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);
  auto state = std::make_unique<State>();
  state->key.reset(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  state->server_key.reset(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  if (!state->key || !state->server_key) return CannotSign();
  const Extensions extensions = {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                 {NID_key_usage, "critical,keyCertSign,cRLSign"}};
  STOCKADE_TRY(state->certificate,
               Sign("Stockade sandbox", state->key.get(), extensions, nullptr, state->key.get()));
  state_ = std::move(state);
  return {};
}

Result<std::string> Authority::Pem() {
  STOCKADE_CHECK(Prepare());
  const Openssl<BIO> text(BIO_new(BIO_s_mem()));
  if (!text || PEM_write_bio_X509(text.get(), state_->certificate.get()) != 1) return CannotSign();
  std::string pem(BIO_ctrl_pending(text.get()), '\0');
  BIO_read(text.get(), pem.data(), static_cast<int>(pem.size()));
  return pem;
}

Result<TlsContext> Authority::IdentityOf(const Host& host) {
  STOCKADE_CHECK(Prepare());
  const std::string names = AlternativeNames(host);
  std::map<std::string, TlsContext>& identities = state_->identities;
  if (const auto known = identities.find(names); known != identities.end()) return known->second;

  const Extensions extensions = {{NID_basic_constraints, "critical,CA:FALSE"},
                                 {NID_key_usage, "critical,digitalSignature"},
                                 {NID_ext_key_usage, "serverAuth"},
                                 {NID_subject_alt_name, names}};
  STOCKADE_TRY(const Openssl<X509> certificate,
               Sign("Stockade proxy", state_->server_key.get(), extensions,
                    state_->certificate.get(), state_->key.get()));
  STOCKADE_TRY(TlsContext identity, MakeServerContext());
  if (SSL_CTX_use_certificate(identity.get(), certificate.get()) != 1 ||
      SSL_CTX_use_PrivateKey(identity.get(), state_->server_key.get()) != 1) {
    return CannotSign();
  }
  if (identities.size() == kMaxIdentities) identities.clear();
  identities.emplace(names, identity);
  return identity;
}

}  // namespace stockade
