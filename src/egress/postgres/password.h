// The client's side of PostgreSQL's ways to prove a password.
#ifndef STOCKADE_EGRESS_POSTGRES_PASSWORD_H_
#define STOCKADE_EGRESS_POSTGRES_PASSWORD_H_

#include <string>
#include <string_view>

#include "base/result.h"

namespace stockade::postgres {

std::string Md5Answer(std::string_view user, std::string_view password, std::string_view salt);

Result<std::string> MakeNonce();

// SCRAM-SHA-256, as in RFC 5802 and RFC 7677.
class Scram {
 public:
  // `end_point` is the hash of the server's certificate, or empty without TLS. `bind` says whether
  // the server offers to bind the exchange to it.
  Scram(std::string password, std::string nonce, std::string_view end_point, bool bind);

  std::string First() const;
  // Slow, by design.
  Result<std::string> Answer(std::string_view challenge);
  // Whether the server has proved that it knows the password too.
  bool Verify(std::string_view last) const;

 private:
  std::string password_;
  std::string nonce_;
  std::string header_;
  std::string binding_;
  std::string expected_;
};

}  // namespace stockade::postgres

#endif  // STOCKADE_EGRESS_POSTGRES_PASSWORD_H_
