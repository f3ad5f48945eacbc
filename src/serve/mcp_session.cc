#include "serve/mcp_session.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "gate/tool_search.h"
#include "policy/spelling.h"
#include "serve/mcp_content.h"
#include "serve/mcp_files.h"
#include "serve/mcp_tools.h"
#include "serve/sandbox_prompt.h"

namespace stockade {
namespace {

using enum mcp::RpcCode;
using mcp::IsId;

constexpr size_t kMaxOpenRequests = 256;
constexpr std::string_view kInstructions =
    "Run code with run_code. It runs in a sandbox, under a policy that the user has set. One "
    "script can call many tools and join their results. A denial is the user's decision: do not "
    "try to get around it.";

Json Introduction() {
  return Json::Object{{"capabilities", Json::Object{{"tools", Json::Object()}}},
                      {"instructions", kInstructions}};
}

// What we list follows the policy, which the next start may find changed.
Json Uncached(Json result, const McpRequest& request) {
  if (!request.stateless) return result;
  result.Set("ttlMs", 0);
  result.Set("cacheScope", "private");
  return result;
}

Json SupportedVersions() { return Json::Array{mcp::kStatelessVersion, mcp::kHandshakeVersions[0]}; }

// An empty object means forms alone.
bool ShowsForms(const Json& capabilities) {
  const Json& modes = capabilities["elicitation"];
  return modes.object() != nullptr && (modes.object()->empty() || modes.Find("form") != nullptr);
}

}  // namespace

void McpSession::Receive(const mcp::Line& line) {
  if (!line.too_long && Trim(line.text).empty()) return;
  const Result<Json> parsed = line.Parse();
  if (!parsed.ok()) {
    return peer_.Send(mcp::ErrorResponse(line.GuessId(), line.too_long ? kInvalidRequest : kParse,
                                         parsed.failure().message));
  }
  Receive(*parsed);
}

void McpSession::Receive(const Json& message) {
  const Json* id = message.Find("id");
  const std::string* method = message["method"].string();
  if (method == nullptr &&
      (message.Find("result") != nullptr || message.Find("error") != nullptr)) {
    return runs_.OnResponse(message);
  }
  if (method == nullptr || message["jsonrpc"].StringOr("") != "2.0" ||
      (id != nullptr && !IsId(*id))) {
    return peer_.Send(mcp::ErrorResponse(
        IsId(message["id"]) ? message["id"] : Json(), kInvalidRequest,
        R"(expected one object with "jsonrpc": "2.0", a method, and a string or an integer as its id)"));
  }
  if (id != nullptr) return OnRequest(*id, *method, message["params"]);
  if (*method != "notifications/cancelled") return;
  if (const auto serial = peer_.Withdraw(message["params"]["requestId"])) runs_.Cancel(*serial);
}

void McpSession::OnRequest(Json id, std::string_view method, const Json& params) {
  McpRequest request{.serial = peer_.Open(std::move(id))};
  if (peer_.open() > kMaxOpenRequests) {
    return peer_.Refuse(request, kInternal,
                        Concat("more than ", kMaxOpenRequests, " requests are open"));
  }
  if (!Identify(request, method, params)) return;
  if (method == "tools/call") return CallTool(request, params);
  if (method == "tools/list") return tasks_.Start(ListTools(request));
  if (method == "initialize" && !request.stateless) return peer_.Reply(request, Initialize(params));
  if (method == "ping" && !request.stateless) return peer_.Reply(request, Json::Object());
  if (method == "server/discover" && request.stateless) {
    Json result = Introduction();
    result.Set("supportedVersions", SupportedVersions());
    return peer_.Reply(request, Uncached(std::move(result), request));
  }
  peer_.Refuse(request, kNoSuchMethod, Concat("there is no method ", Quoted(method)));
}

// Refuses a request whose version or client is unknown.
bool McpSession::Identify(McpRequest& request, std::string_view method, const Json& params) {
  const Json& meta = params["_meta"];
  const Json& version = meta[mcp::kVersionKey];
  const Json& capabilities = meta[mcp::kCapabilitiesKey];
  if (IsId(meta["progressToken"])) request.progress_token = meta["progressToken"];
  if (version.is_null() && (capabilities_ || method == "initialize" || method == "ping")) {
    request.can_ask = capabilities_ && ShowsForms(*capabilities_);
    return true;
  }
  if (version.string() == nullptr || capabilities.object() == nullptr) {
    peer_.Refuse(request, kInvalidParams,
                 Concat("params._meta needs ", mcp::kVersionKey, " and ", mcp::kCapabilitiesKey,
                        ", unless initialize comes first"));
    return false;
  }
  if (*version.string() != mcp::kStatelessVersion) {
    peer_.Refuse(request, kUnsupportedVersion, "this protocol version is not supported",
                 Json::Object{{"supported", SupportedVersions()}, {"requested", version}});
    return false;
  }
  request.stateless = true;
  request.can_ask = ShowsForms(capabilities);
  return true;
}

Json McpSession::Initialize(const Json& params) {
  capabilities_ = params["capabilities"];
  const std::string_view wanted = params["protocolVersion"].StringOr("");
  const bool known = std::ranges::count(mcp::kHandshakeVersions, wanted) > 0;
  Json result = Introduction();
  result.Set("protocolVersion", known ? wanted : mcp::kHandshakeVersions[0]);
  result.Set("serverInfo", mcp::Identity());
  return result;
}

Task<Status> McpSession::ListTools(McpRequest request) {
  const auto turn = co_await prompts_.Enter();
  const Result<std::string> prompt = co_await PromptFor(sandbox_, Language::kPython);
  if (prompt.ok()) {
    Json result;
    result.Set("tools", ListMcpTools(sandbox_, *prompt));
    peer_.Reply(request, Uncached(std::move(result), request));
  } else {
    peer_.Refuse(request, kInternal, prompt.failure().message);
  }
  co_return Status();
}

void McpSession::CallTool(const McpRequest& request, const Json& params) {
  const std::string name(params["name"].StringOr(""));
  const Json::Array tools = ListMcpTools(sandbox_, "");
  Names names;
  for (const Json& tool : tools) names.push_back(tool["name"].StringOr(""));
  const auto index = static_cast<size_t>(std::ranges::find(names, name) - names.begin());
  if (index == names.size()) {
    return peer_.Refuse(request, kInvalidParams,
                        Concat("there is no tool ", Quoted(name), Suggest(name, names)));
  }
  // The model wrote the arguments, so it gets their faults as the tool's result.
  Result<Json> arguments = CheckMcpArguments(tools[index], params["arguments"]);
  if (!arguments.ok()) return peer_.Reply(request, TextResult(arguments.failure()));
  if (name != "run_code") {
    return tasks_.Start(ReplyWith(request, Perform(name, *std::move(arguments))));
  }
  if (!params["requestState"].is_null()) return runs_.Resume(request, *arguments, params);
  const Status started = runs_.Start(request, *std::move(arguments));
  if (!started.ok()) peer_.Reply(request, TextResult(started.failure()));
}

Task<Result<Json>> McpSession::Perform(std::string name, Json arguments) {
  if (name == "read_file") co_return co_await ReadFileTool(sandbox_, std::move(arguments));
  if (name == "write_file") co_return co_await WriteFileTool(sandbox_, std::move(arguments));
  if (name == "list_files") co_return co_await ListFilesTool(sandbox_, std::move(arguments));
  if (name == kSearchTool) {
    co_return TextResult(SearchTools(*sandbox_.profile()->toolset, arguments["query"].StringOr(""),
                                     arguments["language"].StringOr("")));
  }
  sandbox_.Cancel();
  auto resetting = Awaiting<Status>([this](auto done) { sandbox_.Reset(std::move(done)); });
  STOCKADE_CO_CHECK(co_await resetting);
  co_return TextResult("The sandbox is empty again.");
}

Task<Status> McpSession::ReplyWith(McpRequest request, Task<Result<Json>> work) {
  Result<Json> result = co_await work;
  peer_.Reply(request, result.ok() ? *std::move(result) : TextResult(result.failure()));
  co_return Status();
}

}  // namespace stockade
