// One entry of a policy's [databases] table.
#ifndef STOCKADE_POLICY_DATABASE_H_
#define STOCKADE_POLICY_DATABASE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/result.h"
#include "policy/allowance.h"
#include "policy/host.h"

namespace stockade {

// As libpq's sslmode. Its "allow" is read as kPrefer.
enum class SslMode : uint8_t { kDisable, kPrefer, kRequire, kVerifyCa, kVerifyFull };

// Any part of it may be secret.
struct DatabaseUrl {
  // "postgresql://USER:PASSWORD@HOST:PORT/NAME?sslmode=...". Fails with kInvalid, quoting nothing.
  static Result<DatabaseUrl> Parse(std::string_view text);

  Endpoint server;     // The policy's author chose it, so it may be internal.
  std::string socket;  // If not empty, the path of a Unix socket, in place of `server`.
  std::string user;
  std::string password;
  std::string database;
  SslMode ssl_mode = SslMode::kPrefer;
  std::string ssl_root_cert;  // A file; empty for the usual authorities.
  bool allow_channel_binding = true;
  bool require_channel_binding = false;
  std::string options;  // For the start-up message.
  std::string application_name;
  std::optional<Duration> connect_timeout;
};

bool IsDatabaseName(std::string_view name);
bool IsFunctionName(std::string_view name);

struct Database {
  // One short sentence, without its full stop, for each restriction.
  std::vector<std::string> Describe() const;

  std::string name;      // Letters, digits, "_" and "-".
  std::string variable;  // "DATABASE_URL_SALES"
  std::string rule;      // "databases.sales"
  DatabaseUrl url;
  std::vector<std::string> functions;  // "NAME" or "SCHEMA.NAME", as written.
  Allowance allowance;
};

}  // namespace stockade

#endif  // STOCKADE_POLICY_DATABASE_H_
