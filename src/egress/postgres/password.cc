#include "egress/postgres/password.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <charconv>

#include "base/base64.h"
#include "base/text.h"
#include "egress/postgres/message.h"

namespace stockade::postgres {
namespace {

constexpr int kMaxIterations = 1'000'000;
constexpr int kKeySize = 32;

const unsigned char* Bytes(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
unsigned char* Room(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

std::string Digest(const EVP_MD* kind, std::string_view text) {
  std::string digest(EVP_MD_get_size(kind), '\0');
  EVP_Digest(text.data(), text.size(), Room(digest), nullptr, kind, nullptr);
  return digest;
}

std::string Md5Hex(std::string_view text) { return Hex(Digest(EVP_md5(), text)); }

// Empty if it fails, which no proof survives.
std::string Hmac(std::string_view key, std::string_view text) {
  std::string code(kKeySize, '\0');
  const bool made = HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), Bytes(text),
                         text.size(), Room(code), nullptr) != nullptr;
  return made ? code : "";
}

}  // namespace

std::string Md5Answer(std::string_view user, std::string_view password, std::string_view salt) {
  return "md5" + Md5Hex(Concat(Md5Hex(Concat(password, user)), salt));
}

Result<std::string> MakeNonce() {
  std::string nonce(18, '\0');
  if (RAND_bytes(Room(nonce), static_cast<int>(nonce.size())) != 1) {
    return Failure{ErrorCode::kInternal, "there are no random bytes"};
  }
  return EncodeBase64(nonce);
}

Scram::Scram(std::string password, std::string nonce, std::string_view end_point, bool bind)
    : password_(std::move(password)), nonce_(std::move(nonce)) {
  // "y" tells a server that can bind that somebody has removed its offer.
  const std::string_view unbound = end_point.empty() ? "n,," : "y,,";
  header_ = bind ? "p=tls-server-end-point,," : unbound;
  binding_ = EncodeBase64(Concat(header_, bind ? end_point : ""));
}

std::string Scram::First() const { return Concat(header_, "n=,r=", nonce_); }

Result<std::string> Scram::Answer(std::string_view challenge) {
  const Failure bad = Malformed("the server's SCRAM challenge is not valid");
  const Names parts = Split(challenge, ',');
  if (parts.size() != 3 || !parts[0].starts_with("r=" + nonce_) || !parts[1].starts_with("s=") ||
      !parts[2].starts_with("i=")) {
    return bad;
  }
  const std::optional<std::string> salt = DecodeBase64(parts[1].substr(2));
  int iterations = 0;
  std::from_chars(parts[2].data() + 2, parts[2].data() + parts[2].size(), iterations);
  std::string salted(kKeySize, '\0');
  if (!salt || iterations < 1 || iterations > kMaxIterations ||
      PKCS5_PBKDF2_HMAC(password_.data(), static_cast<int>(password_.size()), Bytes(*salt),
                        static_cast<int>(salt->size()), iterations, EVP_sha256(), kKeySize,
                        Room(salted)) != 1) {
    return bad;
  }

  const std::string answer = Concat("c=", binding_, ',', parts[0]);
  const std::string exchange = Concat("n=,r=", nonce_, ',', challenge, ',', answer);
  std::string proof = Hmac(salted, "Client Key");
  const std::string signature = Hmac(Digest(EVP_sha256(), proof), exchange);
  if (signature.size() != proof.size()) return bad;
  for (size_t i = 0; i < proof.size(); ++i) proof[i] = static_cast<char>(proof[i] ^ signature[i]);
  expected_ = Hmac(Hmac(salted, "Server Key"), exchange);
  return Concat(answer, ",p=", EncodeBase64(proof));
}

bool Scram::Verify(std::string_view last) const {
  return !expected_.empty() && last == "v=" + EncodeBase64(expected_);
}

}  // namespace stockade::postgres
