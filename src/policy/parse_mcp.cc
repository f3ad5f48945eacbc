#include <array>
#include <map>
#include <span>

#include "base/text.h"
#include "policy/host_path.h"
#include "policy/mcp_server.h"
#include "policy/network_draft.h"
#include "policy/url.h"

namespace stockade {
namespace {

constexpr size_t kMaxServers = 64;

// A server sees no other variable of the supervisor's, as those may hold keys.
constexpr auto kInheritedVariables = std::to_array<const char*>(
    {"HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TMPDIR", "TZ", "USER"});

Result<std::map<std::string, std::string>> ParseVariables(const Node* table, NetworkDraft& draft) {
  std::map<std::string, std::string> variables;
  for (const char* name : kInheritedVariables) {
    if (const auto value = draft.surroundings.Variable(name)) variables[name] = *value;
  }
  if (table == nullptr) return variables;
  if (table->kind != Node::Kind::kTable) {
    return table->Error(R"(expected a table, as in { TOKEN = "${secret:TOKEN}" })");
  }
  for (const Node& node : table->children) {
    STOCKADE_CHECK(node.ExpectVariableName());
    STOCKADE_TRY(const auto value, draft.secrets.Expand(node, Secrets::Place::kText));
    variables[node.key] = value.value_or("");
  }
  return variables;
}

void ListPaths(std::string_view search_path, McpServer& server) {
  const auto add = [&server](std::vector<std::string>& paths, std::string_view path) {
    Result<std::string> resolved = ResolveHostPath(server.directory, path);
    if (resolved.ok()) paths.push_back(*std::move(resolved));
  };
  const std::string& program = server.command.front();
  if (program.find('/') != std::string::npos) {
    add(server.program_paths, program);
  } else {
    for (const std::string_view folder : Split(search_path, ':')) {
      const std::string_view place = folder.empty() ? "." : folder;
      add(server.program_paths, place);
      add(server.program_paths, Concat(place, '/', program));
    }
  }
  for (const std::string& argument : std::span(server.command).subspan(1)) {
    add(server.argument_paths, argument);
    const size_t equals = argument.find('=');
    if (equals != std::string::npos) add(server.argument_paths, argument.substr(equals + 1));
  }
}

Status ParseCommand(const Node& entry, NetworkDraft& draft, McpServer& server) {
  const Node& command = *entry.Find("command");
  STOCKADE_TRY(server.command, command.Strings());
  if (server.command.empty() || server.command.front().empty() ||
      (command.kind == Node::Kind::kString && command.text.find(' ') != std::string::npos)) {
    return command.Error(R"(expected a list of words, as in ["github-mcp-server", "stdio"])");
  }
  server.shown = Join(server.command, " ");
  if (server.shown.find("${secret:") != std::string::npos) {
    return command.Error("every user can read a command's arguments; pass the secret in env");
  }
  server.directory = draft.directory;
  STOCKADE_TRY(auto variables, ParseVariables(entry.Find("env"), draft));
  for (const auto& [name, value] : variables) server.variables.push_back(Concat(name, '=', value));
  ListPaths(variables["PATH"], server);
  return {};
}

Status ParseAddress(const Node& entry, NetworkDraft& draft, McpServer& server) {
  if (const Node* headers = entry.Find("headers")) {
    STOCKADE_TRY(server.headers, ParseHeaders(*headers, draft.secrets, /*to_every_host=*/false));
  }
  const Node& node = *entry.Find("url");
  server.shown = "a URL with a secret in it";
  STOCKADE_TRY(const auto text, draft.secrets.Expand(node, Secrets::Place::kUrl));
  if (!text) return {};
  const Result<Url> url = Url::Parse(*text);
  const Result<Endpoint> endpoint = url.ok() ? url->HttpServer() : url.failure();
  if (!endpoint.ok()) return node.Error(endpoint.failure().message);
  if (*text == node.text) server.shown = url->Public();
  server.endpoint = *endpoint;
  server.tls = url->scheme == "https";
  server.authority = url->authority;
  server.target = EncodePercent(
      Concat(url->path.empty() ? "/" : url->path, url->query.empty() ? "" : "?", url->query),
      "!$%&'()*+,/:;=?@");
  if (const std::string login = draft.secrets.TakeLogin(*url); !login.empty()) {
    server.headers.emplace_back("Authorization", login);
  }
  return {};
}

Status ParseWait(const Node* node, Duration& wait) {
  if (node == nullptr) return {};
  STOCKADE_TRY(wait, node->Parsed(ParseTimeLimit));
  return {};
}

Result<McpServer> ParseServer(const Node& entry, NetworkDraft& draft) {
  if (!IsDatabaseName(entry.key)) {
    return entry.Error("a server's name has at most 63 letters, digits, _ and -");
  }
  const bool runs = entry.Find("command") != nullptr;
  // This quotes no value, which could be a URL with a key in it.
  if (runs == (entry.Find("url") != nullptr)) {
    return entry.Error("expected a table with either a command or a url, under [mcp.NAME]");
  }
  if (const Node* arguments = entry.Find("args")) {
    return arguments->Error("put the arguments in command, after the program");
  }
  STOCKADE_CHECK(entry.ExpectKeys(
      {runs ? "command" : "url", runs ? "env" : "headers", "timeout", "start_timeout"}));
  McpServer server{.name = entry.key};
  STOCKADE_CHECK(ParseWait(entry.Find("timeout"), server.timeout));
  STOCKADE_CHECK(ParseWait(entry.Find("start_timeout"), server.start_timeout));
  STOCKADE_CHECK(runs ? ParseCommand(entry, draft, server) : ParseAddress(entry, draft, server));
  return server;
}

}  // namespace

Status ParseMcp(const Node& table, NetworkDraft& draft) {
  if (table.kind != Node::Kind::kTable || table.children.size() > kMaxServers) {
    return table.Error(Concat("expected at most ", kMaxServers, " tables [mcp.NAME]"));
  }
  for (const Node& entry : table.children) {
    STOCKADE_TRY(McpServer server, ParseServer(entry, draft));
    draft.servers.push_back(std::make_shared<const McpServer>(std::move(server)));
  }
  return {};
}

}  // namespace stockade
