#include "gate/sha256.h"

// The EVP functions and SHA256() load OpenSSL's providers and configuration, which adds
// milliseconds to each start and megabytes to the program. These go straight to the algorithm.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

#include <array>
#include "base/text.h"

namespace stockade {

std::string Sha256(std::string_view bytes) {
  Sha256Stream stream;
  stream.Add(bytes);
  return stream.Finish();
}

Sha256Stream::Sha256Stream() : state_(std::make_unique<SHA256_CTX>()) { SHA256_Init(state_.get()); }

Sha256Stream::~Sha256Stream() = default;

void Sha256Stream::Add(std::string_view bytes) {
  SHA256_Update(state_.get(), bytes.data(), bytes.size());
}

std::string Sha256Stream::Finish() {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256_Final(digest.data(), state_.get());
  return Hex({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace stockade
