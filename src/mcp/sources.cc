#include "mcp/sources.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "base/base64.h"
#include "base/fd.h"
#include "base/text.h"
#include "base/units.h"
#include "gate/guest_names.h"
#include "gate/schema.h"
#include "gate/toolset.h"
#include "mcp/tool_values.h"

namespace stockade::mcp {
namespace {

constexpr size_t kMaxPages = 1000;
constexpr size_t kShownLastWords = 2000;

Failure From(const McpServer& server, std::string_view what) {
  return {ErrorCode::kNetwork, Concat("the MCP server ", server.name, ' ', what)};
}

// No name in `taken` starts with another, so only its two neighbours can clash with a new one.
Status Claim(const std::string& name, std::set<std::string>& taken) {
  const auto next = taken.lower_bound(name);
  if ((next != taken.end() && next->starts_with(name)) ||
      (next != taken.begin() && name.starts_with(*std::prev(next)))) {
    return Failure{ErrorCode::kInvalid, "in the sandbox, an earlier tool needs its name"};
  }
  taken.insert(name);
  return {};
}

bool IsNew(const Json& tools, const std::set<std::string>& names) {
  return tools.array() != nullptr && !tools.array()->empty() &&
         !names.contains(std::string(tools.array()->front()["name"].StringOr("")));
}

void RedactBase64(Json* holder, std::string_view key, const Redactor& redactor) {
  if (holder == nullptr || redactor.empty()) return;
  const std::optional<std::string> bytes = DecodeBase64((*holder)[key].StringOr("?"));
  if (bytes) holder->Set(key, EncodeBase64(redactor.Redact(*bytes)));
}

Json RedactResult(Json result, const Redactor& redactor) {
  if (Json* content = result.Find("content"); content != nullptr && content->array() != nullptr) {
    for (Json& item : *content->array()) {
      RedactBase64(&item, "data", redactor);
      RedactBase64(item.Find("resource"), "blob", redactor);
    }
  }
  return redactor.RedactJson(std::move(result));
}

}  // namespace

Sources::Sources(EventLoop& loop, Network& network, const Policy& policy)
    : loop_(loop), policy_(policy.network), redactor_(policy_->secrets), calls_(loop) {
  for (const auto& server : policy.mcp_servers) {
    sources_.push_back({server, std::make_unique<Client>(loop, network, *policy_, *server)});
  }
}

Task<Result<Json::Array>> Sources::List() {
  STOCKADE_CO_CHECK(co_await LoadFrom(0));
  Json::Array all;
  for (Source& source : sources_) {
    for (Json& tool : std::exchange(source.described, {})) all.push_back(std::move(tool));
  }
  co_return all;
}

Task<Status> Sources::LoadFrom(size_t index) {
  if (index + 1 == sources_.size()) return Load(sources_[index]);
  return Both(loop_, Load(sources_[index]), LoadFrom(index + 1));
}

Task<Status> Sources::Load(Source& source) {
  const Duration limit = source.server->start_timeout;
  Failure late{ErrorCode::kNetwork,
               Concat("did not list its tools within ", FormatDuration(limit), " (start_timeout)")};
  const Status loaded =
      co_await First(loop_, LoadPages(source), FailAfter<std::monostate>(loop_, limit, late));
  if (loaded.ok()) co_return loaded;
  std::string message = redactor_.Redact(loaded.failure().message);
  std::string words(Trim(redactor_.Redact(source.client->LastWords())));
  KeepEnd(words, kShownLastWords);
  if (!words.empty()) message += Concat(". It printed: ", RepairUtf8(words));
  co_return From(*source.server, message);
}

Task<Status> Sources::LoadPages(Source& source) {
  Json params = Json::Object();
  std::set<std::string> names;
  for (size_t count = 0; count < kMaxPages && tools_.size() <= Toolset::kMaxTools; ++count) {
    // An empty cursor is a cursor, but some servers end their list with one. Given it back, those
    // refuse, fall silent or start again.
    const bool may_be_end = params["cursor"] == Json("");
    const Duration limit = source.server->start_timeout / (may_be_end ? 10 : 1);
    Result<Json> reply = co_await source.client->Ask("tools/list", params, HttpHeaders(), limit);
    if (may_be_end && !(reply.ok() && IsNew((*reply)["tools"], names))) co_return Status();
    STOCKADE_CO_TRY(const Json page, std::move(reply));
    const Json::Array* tools = page["tools"].array();
    if (tools == nullptr) co_return Failure{ErrorCode::kNetwork, "gave no list of tools"};
    for (const Json& tool : *tools) {
      names.emplace(tool["name"].StringOr(""));
      // One faulty tool must not cost the others.
      const Status adopted = Adopt(source, tool);
      if (adopted.ok()) continue;
      const std::string note =
          Concat("mcp.", source.server->name, ": left out the tool ",
                 Quoted(tool["name"].StringOr("")), ": ", adopted.failure().message);
      (void)WriteAll(STDERR_FILENO,
                     Concat("stockade: ", EscapeForTerminal(redactor_.Redact(note)), '\n'));
    }
    if (page["nextCursor"].string() == nullptr) co_return Status();
    params.Set("cursor", page["nextCursor"]);
  }
  co_return Failure{ErrorCode::kNetwork,
                    Concat("lists more than ", Toolset::kMaxTools, " tools or pages")};
}

Status Sources::Adopt(Source& source, const Json& tool) {
  Offered offered{.source = &source,
                  .name = std::string(tool["name"].StringOr("")),
                  .wrapped = WrapsResult(tool["outputSchema"])};
  const std::string name = Concat(source.server->name, '.', offered.name);
  STOCKADE_CHECK(CheckToolNames({name}));
  STOCKADE_CHECK(Schema::Compile(tool["inputSchema"]));
  if (tool["inputSchema"]["type"].StringOr("object") != "object") {
    return Failure{ErrorCode::kInvalid, "its schema describes no object"};
  }
  if (source.server->is_remote()) {
    STOCKADE_TRY(offered.mirrored, FindMirrored(tool["inputSchema"]));
  }
  for (const GuestSyntax syntax : {GuestSyntax::kPython, GuestSyntax::kJavaScript}) {
    STOCKADE_CHECK(
        Claim(GuestName(name, syntax) + '.', source.guest_names.at(static_cast<size_t>(syntax))));
  }
  tools_.emplace(name, std::move(offered));
  source.described.push_back(
      redactor_.RedactJson(Json::Object{{"name", name},
                                        {"description", tool["description"].StringOr("")},
                                        {"parameters", tool["inputSchema"]},
                                        {"returns", SchemaOfValue(tool["outputSchema"])}}));
  return {};
}

void Sources::Call(std::string_view tool, std::string_view arguments, Done done) {
  calls_.Add(Serve(tools_.find(tool)->second, std::string(arguments), std::move(done)));
}

Task<Status> Sources::Serve(const Offered& tool, std::string arguments, Done done) {
  const Result<Json> value = co_await Ask(tool, std::move(arguments));
  done(value.ok(), value.ok() ? value->Dump() : redactor_.Redact(value.failure().message));
  co_return Status();
}

Task<Result<Json>> Sources::Ask(const Offered& tool, std::string arguments) {
  STOCKADE_CO_TRY(Json tagged, Json::Parse(arguments));
  STOCKADE_CO_TRY(Json plain, ToPlain(std::move(tagged)));
  HttpHeaders headers = MirrorCall(tool.name, tool.mirrored, plain);
  Json params;
  params.Set("name", tool.name);
  params.Set("arguments", std::move(plain));
  const McpServer& server = *tool.source->server;
  Result<Json> result = co_await tool.source->client->Ask("tools/call", std::move(params),
                                                          std::move(headers), server.timeout);
  if (!result.ok()) {
    co_return From(server, result.failure().message +
                               ". Check whether the call took effect before you repeat it");
  }
  // Before, for a secret that a message would cut; after, for one that JSON in a text has escaped.
  STOCKADE_CO_TRY(Json value,
                  ValueOfResult(RedactResult(*std::move(result), redactor_), tool.wrapped));
  co_return redactor_.RedactJson(std::move(value));
}

}  // namespace stockade::mcp
