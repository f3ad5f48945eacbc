#include "egress/postgres/login.h"

#include <array>
#include <vector>

#include "base/text.h"
#include "egress/postgres/link.h"
#include "egress/postgres/settings.h"

namespace stockade::postgres {
namespace {

constexpr size_t kMaxRows = 100'000;
constexpr size_t kMaxWelcome = 64 << 10;

// So that a query stops when its guest is gone. Old servers lack it, and some systems refuse it.
constexpr std::string_view kWatchClient = "client_connection_check_interval";
constexpr std::string_view kWatchEvery = "1000";

// Of two values for a setting, the server takes the later; and any of them over one in `options`.
std::string StartupMessage(const DatabaseUrl& url, std::string_view settings) {
  std::string body;
  const auto add = [&body](std::string_view name, std::string_view value) {
    if (!value.empty()) body += Terminated(name) + Terminated(value);
  };
  add("user", url.user);
  add("database", url.database);
  add("options", url.options);
  add("application_name", "stockade");
  body += settings;
  add("application_name", url.application_name);
  for (const auto& [name, value] : kPinnedSettings) add(name, value);
  return FrameFirst(kVersion3, body + '\0');
}

Task<Status> ReadWelcome(Login& login) {
  login.welcome = Frame('R', Int32(0));
  while (login.welcome.size() < kMaxWelcome) {
    STOCKADE_CO_TRY(const Message message, co_await ReadReply(*login.server));
    login.welcome += Frame(message.kind, message.body);
    if (message.kind == 'K') login.cancel_key = message.body;
    if (message.kind == 'Z') co_return Status();
  }
  co_return Malformed("the server's welcome is too long");
}

// The bodies of the DataRow messages.
Task<Result<std::vector<std::string>>> Ask(BufferedStream& server, std::string_view sql) {
  const std::string query = Frame('Q', Terminated(sql));
  STOCKADE_CO_CHECK(co_await server.Write(query));
  std::vector<std::string> rows;
  std::optional<Failure> error;
  while (rows.size() < kMaxRows) {
    STOCKADE_CO_TRY(Message message, co_await ReadMessage(server));
    if (message.kind == 'D') rows.push_back(std::move(message.body));
    if (message.kind == 'E')
      error = {ErrorCode::kNetwork, RepairUtf8(ErrorField(message.body, 'M'))};
    if (message.kind != 'Z') continue;
    if (error) co_return *error;
    co_return rows;
  }
  co_return Failure{ErrorCode::kNetwork, "the search path has too many functions"};
}

template <size_t kCount>
Result<std::array<std::string_view, kCount>> Columns(std::string_view row) {
  std::array<std::string_view, kCount> columns;
  row.remove_prefix(std::min<size_t>(row.size(), 2));
  for (std::string_view& column : columns) {
    const std::optional<uint32_t> size = TakeInt32(row);
    if (!size || *size > row.size()) return Malformed("the server's row is not valid");
    column = row.substr(0, *size);
    row.remove_prefix(*size);
  }
  return columns;
}

// A pooler in front of the server may have dropped them.
Task<Status> ConfirmPinned(BufferedStream& server) {
  std::string sql;
  for (const PinnedSetting& setting : kPinnedSettings) sql += Concat("SHOW ", setting.name, ';');
  STOCKADE_CO_TRY(const std::vector<std::string> rows, co_await Ask(server, sql));
  if (rows.size() != kPinnedSettings.size()) co_return Malformed("the server shows no settings");
  for (size_t i = 0; i < rows.size(); ++i) {
    STOCKADE_CO_TRY(const auto shown, Columns<1>(rows[i]));
    if (shown[0] != kPinnedSettings[i].value) {
      co_return Malformed(Concat("the server did not take the setting ", kPinnedSettings[i].name));
    }
  }
  co_return Status();
}

Task<Status> ReadVocabulary(Login& login, const Database& database) {
  STOCKADE_CO_TRY(const std::vector<std::string> rows,
                  co_await Ask(*login.server, Vocabulary::CatalogQuery()));
  const auto vocabulary = std::make_shared<Vocabulary>(database.functions);
  for (const std::string& row : rows) {
    STOCKADE_CO_TRY(const auto fact, Columns<4>(row));
    vocabulary->Learn({fact[0], fact[1], fact[2], fact[3]});
  }
  login.vocabulary = vocabulary;
  co_return Status();
}

Task<Result<Login>> LogInWith(Context& context, const SessionGrant& grant, std::string settings) {
  const Database& database = grant.database();
  STOCKADE_CO_TRY(Link link, co_await Dial(context, grant));
  const std::string startup = StartupMessage(database.url, settings);
  STOCKADE_CO_CHECK(co_await link.server->Write(startup));
  STOCKADE_CO_CHECK(co_await Authenticate(context, link, database.url));

  Login login{.server = std::move(link.server)};
  STOCKADE_CO_CHECK(co_await ReadWelcome(login));
  const std::string watch = Concat("SET ", kWatchClient, " = ", kWatchEvery);
  (void)co_await Ask(*login.server, watch);
  STOCKADE_CO_CHECK(co_await ConfirmPinned(*login.server));
  STOCKADE_CO_CHECK(co_await ReadVocabulary(login, database));
  co_return login;
}

}  // namespace

// Only a setting of the start-up message outlasts RESET ALL. A pooler may take it by SET alone.
Task<Result<Login>> LogIn(Context& context, const SessionGrant& grant, std::string_view settings) {
  Result<Login> login = co_await LogInWith(
      context, grant, Concat(settings, Terminated(kWatchClient), Terminated(kWatchEvery)));
  if (login.ok() || !Contains(login.failure().message, kWatchClient)) co_return login;
  co_return co_await LogInWith(context, grant, std::string(settings));
}

Task<Status> SendCancel(Context& context, const SessionGrant& grant, std::string_view key) {
  STOCKADE_CO_TRY(const Link link, co_await Dial(context, grant));
  const std::string request = FrameFirst(kCancelRequest, key);
  STOCKADE_CO_CHECK(co_await link.server->Write(request));
  // The server hangs up once it has acted. Until then, the guest's next query could be the victim.
  (void)co_await link.server->Read();
  co_return Status();
}

}  // namespace stockade::postgres
