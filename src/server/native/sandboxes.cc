// The native API's sandboxes and runs. assets/openapi.json describes the routes.

#include <array>
#include <utility>

#include "base/text.h"
#include "serve/guest_run.h"
#include "serve/sandbox_prompt.h"
#include "server/fields.h"
#include "server/native/native.h"
#include "server/one_run.h"

namespace stockade::server {
namespace {

Failure NoSandbox(std::string_view id) {
  return {ErrorCode::kNotFound,
          Concat("there is no sandbox ", Quoted(id), "; it may have expired")};
}

std::string ReadDescription(Fields& fields) {
  const Json& policy = fields.Object("policy");
  const std::string tier = fields.Text("tier", "");
  return DescribeSandbox(policy, tier.empty() ? Json() : tier);
}

Result<RunRequest> ReadRun(Fields& fields) {
  const std::string language = fields.Text("language", "python");
  const Json& inputs = fields.Object("inputs");
  RunRequest request{.code = fields.Text("code"),
                     .inputs = inputs.is_null() ? "" : inputs.Dump(),
                     .stdin_bytes = fields.Text("stdin", ""),
                     .timeout = fields.Seconds("timeout")};
  STOCKADE_CHECK(fields.CheckAll());
  STOCKADE_TRY(request.language, ParseLanguage(language));
  return request;
}

Answer RunOnce(Call& call) {
  Fields fields(call.body);
  std::string description = ReadDescription(fields);
  STOCKADE_CO_TRY(RunRequest request, ReadRun(fields));
  STOCKADE_CO_TRY(const auto run,
                  co_await OneRun::Open(call, kNativeProtocol, std::move(description)));
  auto running = RunIn(run->sandbox(), std::move(request));
  STOCKADE_CO_TRY(const RunReport report, co_await running);
  STOCKADE_CO_CHECK(run->sandbox().Close());
  Reply reply = JsonReply(report.ToJson());
  reply.headers.emplace_back("Stockade-Sandbox", run->sandbox().id());
  co_return reply;
}

Answer OpenAndKeep(Call& call, Leases::Order order) {
  auto opening = call.site.leases.Open(*call.tenant, std::move(order));
  STOCKADE_CO_TRY(const std::shared_ptr<Lease> lease, co_await opening);
  call.site.leases.Keep(lease, lease->sandbox().id());
  co_return JsonReply(lease->Describe(), 201);
}

Answer Fork(Call& call) {
  STOCKADE_CO_TRY(Sandbox * parent, UseOwnSandbox(call));
  STOCKADE_CO_TRY(const auto lease, FindVisible(call));
  auto opening = OpenAndKeep(call, {.protocol = kNativeProtocol, .parent = {lease, parent}});
  co_return co_await opening;
}

Answer Create(Call& call) {
  Fields fields(call.body);
  std::string description = ReadDescription(fields);
  STOCKADE_CO_CHECK(fields.CheckAll());
  auto opening = OpenAndKeep(call, {kNativeProtocol, std::move(description)});
  co_return co_await opening;
}

Answer List(Call& call) {
  Json::Array described;
  for (const auto& lease : call.site.leases.List(call.scope()))
    described.push_back(lease->Describe());
  co_return JsonReply(Json::Object{{"sandboxes", std::move(described)}});
}

Answer Show(Call& call) {
  STOCKADE_CO_TRY(const auto lease, FindVisible(call));
  co_return JsonReply(lease->Describe());
}

Answer Close(Call& call) {
  STOCKADE_CO_TRY(const auto lease, FindVisible(call));
  const bool is_own = &lease->tenant() == call.tenant;
  STOCKADE_CO_CHECK(
      call.site.leases.Close(lease, is_own ? "" : "the server's operator has ended it"));
  co_return Reply{204};
}

Answer Kill(Call& call) {
  STOCKADE_CO_TRY(const auto lease, FindVisible(call));
  lease->sandbox().Kill();
  co_return Reply{204};
}

Answer Events(Call& call) {
  STOCKADE_CO_TRY(const auto lease, FindVisible(call));
  co_return JsonReply(Json::Object{{"events", Json::Raw{lease->sandbox().LatestEvents()}}});
}

Answer Budgets(Call& call) {
  STOCKADE_CO_TRY(const auto lease, FindVisible(call));
  co_return JsonReply(lease->sandbox().Budgets());
}

Answer RunCode(Call& call) {
  STOCKADE_CO_TRY(Sandbox * sandbox, UseOwnSandbox(call));
  Fields fields(call.body);
  STOCKADE_CO_TRY(RunRequest request, ReadRun(fields));
  auto running = RunIn(*sandbox, std::move(request));
  STOCKADE_CO_TRY(const RunReport report, co_await running);
  co_return JsonReply(report.ToJson());
}

Answer Cancel(Call& call) {
  STOCKADE_CO_TRY(Sandbox * sandbox, UseOwnSandbox(call));
  sandbox->Cancel();
  co_return Reply{204};
}

Answer Reset(Call& call) {
  STOCKADE_CO_TRY(Sandbox * sandbox, UseOwnSandbox(call));
  auto resetting = Awaiting<Status>([sandbox](auto done) { sandbox->Reset(std::move(done)); });
  STOCKADE_CO_CHECK(co_await resetting);
  co_return Reply{204};
}

Answer Prompt(Call& call) {
  STOCKADE_CO_TRY(const Sandbox* sandbox, UseOwnSandbox(call));
  STOCKADE_CO_TRY(const Language language,
                  ParseLanguage(call.exchange.Query("language").value_or("python")));
  const auto turn = co_await call.tenant->prompts.Enter();
  STOCKADE_CO_TRY(const std::string text, co_await PromptFor(*sandbox, language));
  co_return JsonReply(Json::Object{{"prompt", text}});
}

constexpr Access kWatcher = Access::kTenantOrOperator;
constexpr auto kRoutes = std::to_array<Route>({
    {"POST", "/v1/run", RunOnce},
    {"POST", "/v1/sandboxes", Create},
    {"GET", "/v1/sandboxes", List, kWatcher},
    {"GET", "/v1/sandboxes/*", Show, kWatcher},
    {"DELETE", "/v1/sandboxes/*", Close, kWatcher},
    {"POST", "/v1/sandboxes/*/kill", Kill, kWatcher},
    {"GET", "/v1/sandboxes/*/events", Events, kWatcher},
    {"GET", "/v1/sandboxes/*/budgets", Budgets, kWatcher},
    {"POST", "/v1/sandboxes/*/run", RunCode},
    {"POST", "/v1/sandboxes/*/fork", Fork},
    {"POST", "/v1/sandboxes/*/cancel", Cancel},
    {"POST", "/v1/sandboxes/*/reset", Reset},
    {"GET", "/v1/sandboxes/*/prompt", Prompt},
});

}  // namespace

Result<Sandbox*> UseOwnSandbox(Call& call) {
  const auto lease = call.site.leases.FindKept(*call.tenant, kNativeProtocol, call.captures[0]);
  if (lease) return &call.Use(lease).sandbox();
  if (!call.site.leases.Find(call.tenant, call.captures[0])) return NoSandbox(call.captures[0]);
  return Failure{ErrorCode::kInvalid, "only the client that opened this sandbox can work in it"};
}

Result<std::shared_ptr<Lease>> FindVisible(Call& call) {
  std::shared_ptr<Lease> lease = call.site.leases.Find(call.scope(), call.captures[0]);
  if (!lease) return NoSandbox(call.captures[0]);
  return lease;
}

Dialect NativeSandboxes() { return {kRoutes}; }

}  // namespace stockade::server
