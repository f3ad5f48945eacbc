// The requests that E2B's clients send to a sandbox itself, which they name in a header.

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "base/base64.h"
#include "base/text.h"
#include "gate/sha256.h"
#include "server/e2b/box.h"
#include "server/e2b/connect.h"
#include "server/e2b/files.h"
#include "server/e2b/results.h"
#include "server/fields.h"

namespace stockade::server {
namespace e2b {
namespace {

bool Claims(const http::Exchange& exchange) { return !exchange.Header("e2b-sandbox-id").empty(); }

Status CheckUser(const http::Exchange& exchange) {
  constexpr std::string_view kBasic = "Basic ";
  std::string user = exchange.Query("username").value_or("user");
  if (const std::string_view login = exchange.Header("authorization"); login.starts_with(kBasic)) {
    user = Split(DecodeBase64(login.substr(kBasic.size())).value_or(""), ':').front();
  }
  if (user == "user") return {};
  return Unsupported(
      Concat("acting as ", Quoted(user), ": a sandbox has one user, who is not root"));
}

// Without its token a sandbox looks like one that is gone. Clients look for these very words.
Status Identify(Call& call) {
  const http::Exchange& exchange = call.exchange;
  const std::shared_ptr<Lease> lease =
      FindBox(call.site, nullptr, exchange.Header("e2b-sandbox-id"));
  const auto is_sent = [&](std::string_view header) {
    return Sha256(exchange.Header(header)) == Sha256(lease->state<Box>().token);
  };
  if (!lease || !(is_sent("x-access-token") || is_sent("e2b-traffic-access-token"))) {
    return Failure{ErrorCode::kClosed, "the sandbox was not found"};
  }
  if (lease->state<Box>().paused) {
    return Failure{ErrorCode::kClosed,
                   "a running sandbox was not found: this one is paused, so connect to it"};
  }
  call.tenant = &lease->tenant();
  call.lease = &call.Use(lease);
  return CheckUser(exchange);
}

Reply Refuse(const Call& call, const Failure& why) {
  const std::vector<std::string> path = call.exchange.Segments();
  const auto is_service = [](const std::string& name) {
    return name == "process.Process" || name == "filesystem.Filesystem";
  };
  Reply reply =
      std::ranges::any_of(path, is_service) ? ConnectRefusal(call.exchange, why) : Refusal(why);
  if (why.code == ErrorCode::kClosed && reply.status != 200) reply.status = 502;
  return reply;
}

Result<Language> ReadLanguage(Fields& fields) {
  const std::string name = fields.Text("language", "python");
  STOCKADE_CHECK(fields.Check());
  Result<Language> language = ParseLanguage(name);
  if (!language.ok())
    return Unsupported(Concat("the language ", Quoted(name), ", only python, javascript and bash"));
  return language;
}

// The backlog is bounded by limits.output and by the size of a result.
Task<Status> StreamRun(Contexts& contexts, http::Feed& feed, std::string context, Json variables,
                       RunRequest request) {
  ResultLines lines;
  request.on_output = [&](OutputStream stream, std::string_view bytes) {
    feed.Push(lines.Output(stream, bytes));
  };
  auto running = contexts.Run(std::move(context), std::move(variables), std::move(request),
                              [&feed](int64_t count) { feed.Push(ResultLines::Start(count)); });
  STOCKADE_CO_TRY(const Execution ran, co_await running);
  feed.Push(lines.Ending(ran));
  co_return Status();
}

Answer Execute(Call& call) {
  Fields fields(call.body);
  RunRequest request{.code = fields.Text("code")};
  std::string context = fields.Text("context_id", "");
  Json variables = fields.TextsByName("env_vars");
  STOCKADE_CO_TRY(request.language, ReadLanguage(fields));
  const auto feed = std::make_shared<http::Feed>(call.site.loop);
  feed->Produce(StreamRun(BoxOf(call).contexts, *feed, std::move(context), std::move(variables),
                          std::move(request)));
  STOCKADE_CO_CHECK(co_await feed->Begun());
  co_return http::Streamed(feed, "application/x-ndjson");
}

Answer CreateContext(Call& call) {
  Fields fields(call.body);
  STOCKADE_CO_TRY(GuestPath folder, ReadPath(fields.Text("cwd", "")));
  STOCKADE_CO_TRY(const Language language, ReadLanguage(fields));
  STOCKADE_CO_TRY(const Json context,
                  co_await BoxOf(call).contexts.Create(language, std::move(folder)));
  co_return JsonReply(context);
}

Answer ListContexts(Call& call) { co_return JsonReply(BoxOf(call).contexts.List()); }

Answer RestartContext(Call& call) {
  STOCKADE_CO_CHECK(co_await BoxOf(call).contexts.Restart(call.captures[0]));
  co_return Reply{204};
}

Answer RemoveContext(Call& call) {
  STOCKADE_CO_CHECK(co_await BoxOf(call).contexts.Remove(call.captures[0]));
  co_return Reply{204};
}

Answer StartCommand(Call& call) {
  STOCKADE_CO_TRY(Json request, co_await ReadEnveloped(call));
  STOCKADE_CO_CHECK(call.site.admission.CheckOpen());
  const std::string_view milliseconds = call.exchange.Header("connect-timeout-ms");
  std::optional<Duration> limit;
  if (!milliseconds.empty() && milliseconds != "0") {
    STOCKADE_CO_TRY(limit, ParseDuration(Concat(milliseconds, "ms")));
  }
  STOCKADE_CO_TRY(auto feed, co_await BoxOf(call).commands.Start(std::move(request), limit));
  co_return http::Streamed(std::move(feed), std::string(kStreamType));
}

Answer WatchCommand(Call& call) {
  STOCKADE_CO_TRY(const Json request, co_await ReadEnveloped(call));
  STOCKADE_CO_TRY(auto feed, BoxOf(call).commands.Connect(request["process"]));
  co_return http::Streamed(std::move(feed), std::string(kStreamType));
}

Answer ListCommands(Call& call) { co_return JsonReply(BoxOf(call).commands.List()); }

Answer SendInput(Call& call) {
  STOCKADE_CO_TRY(const auto command, BoxOf(call).commands.Find(call.body["process"]));
  const Json& input = call.body["input"];
  const auto bytes = DecodeBase64(input["stdin"].StringOr(input["pty"].StringOr("")));
  if (!bytes) co_return Failure{ErrorCode::kInvalid, "the input is not Base64"};
  STOCKADE_CO_CHECK(co_await command->process->Write(*bytes, /*end=*/false));
  co_return JsonReply(Json::Object());
}

Answer CloseInput(Call& call) {
  STOCKADE_CO_TRY(const auto command, BoxOf(call).commands.Find(call.body["process"]));
  STOCKADE_CO_CHECK(co_await command->process->Write("", /*end=*/true));
  co_return JsonReply(Json::Object());
}

Answer SendSignal(Call& call) {
  STOCKADE_CO_TRY(const auto command, BoxOf(call).commands.Find(call.body["process"]));
  const Json& name = call.body["signal"];
  const bool gentle = name == Json("SIGNAL_SIGTERM") || name == Json(SIGTERM);
  if (!gentle && name != Json("SIGNAL_SIGKILL") && name != Json(SIGKILL))
    co_return Unsupported("this signal");
  command->process->Signal(gentle ? SIGTERM : SIGKILL);
  co_return JsonReply(Json::Object());
}

Answer ResizeTerminal(Call& call) {
  STOCKADE_CO_TRY(const auto command, BoxOf(call).commands.Find(call.body["process"]));
  const Json& size = call.body["pty"]["size"];
  STOCKADE_CO_CHECK(
      co_await command->process->Resize(size["rows"].IntegerOr(0), size["cols"].IntegerOr(0)));
  co_return JsonReply(Json::Object());
}

Answer IsAlive(Call& /*call*/) { co_return Reply{204}; }

Answer Other(Call& call) {
  const std::vector<std::string> path = call.exchange.Segments();
  co_return Unsupported(Concat("E2B's ", Quoted(path.empty() ? "/" : path.back())));
}

constexpr Access kOwner = Access::kTenant;
constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/health", IsAlive},
    {"POST", "/execute", Execute},
    {"POST", "/contexts", CreateContext},
    {"GET", "/contexts", ListContexts},
    {"POST", "/contexts/*/restart", RestartContext},
    {"DELETE", "/contexts/*", RemoveContext},
    {"POST", "/process.Process/Start", StartCommand, kOwner, Body::kRaw},
    {"POST", "/process.Process/Connect", WatchCommand, kOwner, Body::kRaw},
    {"POST", "/process.Process/List", ListCommands},
    {"POST", "/process.Process/SendInput", SendInput},
    {"POST", "/process.Process/CloseStdin", CloseInput},
    {"POST", "/process.Process/SendSignal", SendSignal},
    {"POST", "/process.Process/Update", ResizeTerminal},
    {"GET", "/files", ReadFile},
    {"POST", "/files", WriteFiles, kOwner, Body::kRaw},
    {"POST", "/filesystem.Filesystem/Stat", StatPath},
    {"POST", "/filesystem.Filesystem/ListDir", ListFolder},
    {"POST", "/filesystem.Filesystem/MakeDir", MakeFolder},
    {"POST", "/filesystem.Filesystem/Move", MovePath},
    {"POST", "/filesystem.Filesystem/Remove", RemovePath},
    {"*", "/**", Other, kOwner, Body::kRaw},
});

}  // namespace
}  // namespace e2b

Dialect E2bSandbox() { return {e2b::kRoutes, e2b::Refuse, e2b::Claims, e2b::Identify}; }

}  // namespace stockade::server
