// The parts of the URLs that configure proxies, mirrors and databases.
#ifndef STOCKADE_POLICY_URL_H_
#define STOCKADE_POLICY_URL_H_

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "policy/host.h"

namespace stockade {

// Whatever is no whole escape stays as it is.
std::string DecodePercent(std::string_view text);
// Escapes all but letters, digits, "-._~" and what is `kept`.
std::string EncodePercent(std::string_view text, std::string_view kept = {});

// Any part may be secret, so failures (kInvalid) quote none.
struct Url {
  static Result<Url> Parse(std::string_view text);

  // Fails unless it is http or https.
  Result<Endpoint> HttpServer() const;
  // The value of an Authorization header; empty without a user or a password.
  std::string BasicLogin() const;
  // With no user, password or query.
  std::string Public() const;

  std::string scheme;  // In lower case.
  std::string user;    // Decoded, as is the password.
  std::string password;
  std::string authority;
  std::string path;
  std::string query;  // Without its "?".
};

}  // namespace stockade

#endif  // STOCKADE_POLICY_URL_H_
