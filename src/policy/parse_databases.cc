#include <algorithm>

#include "base/text.h"
#include "policy/host_path.h"
#include "policy/network_draft.h"
#include "policy/url.h"

namespace stockade {
namespace {

constexpr size_t kMaxDatabases = 64;

std::string VariableFor(std::string_view name) {
  std::string variable = "DATABASE_URL_";
  for (const char letter : ToLower(name)) {
    const bool alphabetic = letter >= 'a' && letter <= 'z';
    variable += alphabetic ? static_cast<char>(letter - 'a' + 'A') : letter;
  }
  std::ranges::replace(variable, '-', '_');
  return variable;
}

Status ParseUrl(const Node& node, NetworkDraft& draft, DatabaseUrl& url) {
  STOCKADE_TRY(const auto text, draft.secrets.Expand(node, Secrets::Place::kUrl));
  if (!text) return {};
  Result<DatabaseUrl> parsed = DatabaseUrl::Parse(*text);
  if (!parsed.ok()) return node.Error(parsed.failure().message);
  url = *std::move(parsed);
  // As with postgres:postgres, such a password is a word that the guest sees anyway.
  if (url.password != url.user && url.password != url.database) {
    draft.secrets.Hide(url.password);
    draft.secrets.Hide(EncodePercent(url.password));
  }
  if (url.ssl_root_cert.empty()) return {};
  const Result<std::string> path = ResolveHostPath(draft.directory, url.ssl_root_cert);
  if (!path.ok()) return node.Error("write the path of sslrootcert in full");
  url.ssl_root_cert = *path;
  return {};
}

Result<Database> ParseDatabase(const Node& entry, NetworkDraft& draft) {
  if (!IsDatabaseName(entry.key)) {
    return entry.Error("a database's name has at most 63 letters, digits, _ and -");
  }
  const Node* url = entry.Find("url");
  if (entry.kind == Node::Kind::kTable) {
    STOCKADE_CHECK(entry.ExpectKeys(
        {"url", "access", "functions", "max_requests", "rate", "marks", "unless_marked"}));
  }
  // This quotes no value, which could be a URL with its password.
  if (url == nullptr) return entry.Error("expected a table with a url, under [databases.NAME]");

  Database database{.name = entry.key, .variable = VariableFor(entry.key), .rule = entry.Path()};
  STOCKADE_TRY(database.allowance, Allowance::Parse(entry));
  if (const Node* access = entry.Find("access");
      access != nullptr && ToLower(Trim(access->text)) != "read") {
    return access->Error(R"(must be "read"; to write, give the guest a tool)");
  }
  if (const Node* functions = entry.Find("functions")) {
    STOCKADE_TRY(database.functions, functions->Strings());
    for (const std::string& name : database.functions) {
      if (IsFunctionName(name)) continue;
      return functions->Error(Concat(Quoted(name), " is not NAME or SCHEMA.NAME"));
    }
  }
  STOCKADE_CHECK(ParseUrl(*url, draft, database.url));
  return database;
}

}  // namespace

Status ParseDatabases(const Node& table, NetworkDraft& draft) {
  if (table.kind != Node::Kind::kTable || table.children.size() > kMaxDatabases) {
    return table.Error(Concat("expected at most ", kMaxDatabases, " tables [databases.NAME]"));
  }
  std::vector<Database>& databases = draft.policy.databases;
  for (const Node& entry : table.children) {
    STOCKADE_TRY(Database database, ParseDatabase(entry, draft));
    if (std::ranges::count(databases, database.variable, &Database::variable) > 0) {
      return entry.Error(Concat("another database has the variable ", database.variable));
    }
    databases.push_back(std::move(database));
  }
  return {};
}

}  // namespace stockade
