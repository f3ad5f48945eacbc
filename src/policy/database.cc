#include "policy/database.h"

#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"
#include "policy/url.h"

namespace stockade {
namespace {

using Parameters = std::map<std::string, std::string>;

constexpr size_t kMaxIdentifier = 63;
constexpr std::array<std::string_view, 5> kSslModes = {"disable", "prefer", "require", "verify-ca",
                                                       "verify-full"};
constexpr auto kParameters = std::to_array<std::string_view>(
    {"host", "port", "user", "password", "dbname", "sslmode", "sslrootcert", "channel_binding",
     "options", "application_name", "connect_timeout"});

Failure Invalid(std::string message) { return {ErrorCode::kInvalid, std::move(message)}; }

// As in libpq, the query overrides the other parts.
Result<Parameters> ListParameters(const Url& url) {
  const size_t colon = url.authority.rfind(':');
  const bool has_port = colon != std::string::npos && !url.authority.ends_with(']');
  Parameters parameters = {
      {"host", DecodePercent(has_port ? url.authority.substr(0, colon) : url.authority)},
      {"port", has_port ? url.authority.substr(colon + 1) : ""},
      {"user", url.user},
      {"password", url.password},
      {"dbname", url.path.empty() ? "" : DecodePercent(url.path.substr(1))}};
  for (const std::string_view pair : Split(url.query, '&')) {
    if (pair.empty()) continue;
    const std::string_view name = pair.substr(0, pair.find('='));
    if (name == pair || std::ranges::count(kParameters, name) == 0) {
      return Invalid(Concat("the URL has a parameter other than ", Join(kParameters)));
    }
    parameters[std::string(name)] = DecodePercent(pair.substr(name.size() + 1));
  }
  for (const auto& [name, value] : parameters) {
    if (value.find('\0') != std::string::npos) return Invalid("the URL holds a NUL");
  }
  return parameters;
}

Status ReadServer(Parameters& given, DatabaseUrl& url) {
  const Result<uint16_t> port = ParsePort(given["port"].empty() ? "5432" : given["port"]);
  const Result<Host> host = Host::Parse(given["host"]);
  const bool local = given["host"].starts_with('/');
  if (!port.ok() || (!local && !host.ok())) {
    return Invalid(
        "the URL needs one host, and a valid port if any; in a password, write / as %2F and ? as "
        "%3F");
  }
  if (local) url.socket = Concat(given["host"], "/.s.PGSQL.", *port);
  url.server = {local ? Host() : *host, *port};
  return {};
}

Status ReadSecurity(Parameters& given, DatabaseUrl& url) {
  const bool system = given["sslrootcert"] == "system";
  std::string mode = given["sslmode"];
  if (mode.empty() || mode == "allow") mode = "prefer";
  const auto* found = std::ranges::find(kSslModes, mode);
  if (found == kSslModes.end()) return Invalid(Concat("sslmode must be one of ", Join(kSslModes)));
  url.ssl_mode = static_cast<SslMode>(found - kSslModes.begin());
  if (!system) url.ssl_root_cert = given["sslrootcert"];
  // Public authorities sign for anyone, so naming them means nothing unless the name is checked.
  if (system && url.ssl_mode != SslMode::kDisable) url.ssl_mode = SslMode::kVerifyFull;

  const std::string& binding = given["channel_binding"];
  url.require_channel_binding = binding == "require";
  url.allow_channel_binding = binding != "disable";
  if (binding.empty() || binding == "require" || binding == "prefer" || binding == "disable") {
    return {};
  }
  return Invalid("channel_binding must be one of disable, prefer, require");
}

}  // namespace

bool IsDatabaseName(std::string_view name) {
  return !name.empty() && name.size() <= kMaxIdentifier &&
         ToLower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") ==
             std::string::npos;
}

bool IsFunctionName(std::string_view name) {
  const Names parts = Split(name, '.');
  return parts.size() <= 2 && std::ranges::all_of(parts, [](std::string_view part) {
           return !part.empty() && part.size() <= kMaxIdentifier &&
                  EscapeForTerminal(part) == part &&
                  part.find_first_of(" *(),;\"") == std::string::npos;
         });
}

std::vector<std::string> Database::Describe() const {
  std::vector<std::string> lines = {"Read-only"};
  if (!functions.empty()) lines.push_back(Concat("These functions too: ", Join(functions)));
  std::ranges::move(allowance.Describe(), std::back_inserter(lines));
  return lines;
}

Result<DatabaseUrl> DatabaseUrl::Parse(std::string_view text) {
  const Result<Url> parts = Url::Parse(text);
  // SQLAlchemy names its driver after a "+".
  const std::string scheme = parts.ok() ? parts->scheme.substr(0, parts->scheme.find('+')) : "";
  if (scheme != "postgresql" && scheme != "postgres") {
    return Invalid("expected a URL such as postgresql://USER:PASSWORD@HOST:5432/NAME");
  }
  STOCKADE_TRY(Parameters given, ListParameters(*parts));
  DatabaseUrl url{.user = given["user"],
                  .password = given["password"],
                  .database = given["dbname"].empty() ? given["user"] : given["dbname"],
                  .options = given["options"],
                  .application_name = given["application_name"]};
  STOCKADE_CHECK(ReadServer(given, url));
  STOCKADE_CHECK(ReadSecurity(given, url));
  if (url.user.empty()) return Invalid("the URL names no user");
  if (const std::string& seconds = given["connect_timeout"]; !seconds.empty() && seconds != "0") {
    const Result<Duration> timeout = ParseDuration(seconds);
    if (!timeout.ok()) return Invalid("connect_timeout must be a number of seconds");
    url.connect_timeout = *timeout;
  }
  return url;
}

}  // namespace stockade
