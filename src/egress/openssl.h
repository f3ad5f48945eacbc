// Owners of OpenSSL's objects, and its errors as failures.
#ifndef STOCKADE_EGRESS_OPENSSL_H_
#define STOCKADE_EGRESS_OPENSSL_H_

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <memory>
#include <string_view>

#include "base/result.h"
#include "base/text.h"

namespace stockade {

struct OpensslFree {
  void operator()(BIO* bio) const { BIO_free(bio); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(SSL* session) const { SSL_free(session); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_EXTENSION* extension) const { X509_EXTENSION_free(extension); }
};

template <typename T>
using Openssl = std::unique_ptr<T, OpensslFree>;

// "WHAT: the first reason in OpenSSL's queue", which it empties.
inline Failure OpensslFailure(ErrorCode code, std::string_view what) {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return {code, Concat(what, ": ", reason != nullptr ? reason : "no reason was given")};
}

}  // namespace stockade

#endif  // STOCKADE_EGRESS_OPENSSL_H_
