#include "server/server.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/text.h"

namespace stockade::server {
namespace {

using namespace std::chrono_literals;
using Segments = std::vector<std::string>;

// Takes "/WORD/VALUE" off the start of the path.
std::string TakePrefix(Segments& path, std::string_view word) {
  if (path.size() < 2 || path[0] != word) return "";
  std::string value = std::move(path[1]);
  path.erase(path.begin(), path.begin() + 2);
  return value;
}

// What the stars stand for, if it matches.
std::optional<Segments> Match(std::string_view pattern, const Segments& path) {
  Segments captures;
  auto name = path.begin();
  while (pattern.size() > 1) {
    const std::string_view wanted = pattern.substr(1, pattern.find('/', 1) - 1);
    pattern.remove_prefix(wanted.size() + 1);
    if (wanted == "**") return captures;
    if (name == path.end() || (wanted != "*" && wanted != *name)) return std::nullopt;
    if (wanted == "*") captures.push_back(*name);
    ++name;
  }
  return name == path.end() ? std::optional(captures) : std::nullopt;
}

struct Routed {
  const Dialect* dialect = nullptr;
  const Route* route = nullptr;
  Segments captures;
  Names other_methods;  // That the path would take.
};

Routed FindRoute(const std::vector<Dialect>& dialects, const http::Exchange& exchange,
                 const Segments& path) {
  Routed routed;
  for (const Dialect& dialect : dialects) {
    if (dialect.claims != nullptr && !dialect.claims(exchange)) continue;
    for (const Route& route : dialect.routes) {
      std::optional<Segments> captures = Match(route.pattern, path);
      if (!captures) continue;
      if (route.method == "*" || route.method == exchange.head().method) {
        return {&dialect, &route, *std::move(captures)};
      }
      routed.other_methods.push_back(route.method);
    }
  }
  return routed;
}

Reply RefuseUnrouted(const Names& other_methods) {
  if (other_methods.empty()) {
    return http::Refusal({ErrorCode::kNotFound, "there is no such route: see /openapi.json"});
  }
  Reply reply =
      http::Refusal({ErrorCode::kInvalid, Concat("this route takes ", Join(other_methods))});
  reply.status = 405;
  reply.headers.emplace_back("Allow", Join(other_methods));
  return reply;
}

Result<Json> ParseObject(std::string_view text) {
  Result<Json> body = Trim(text).empty() ? Json(Json::Object()) : Json::Parse(text);
  if (!body.ok())
    return Failure{ErrorCode::kInvalid, "the body is not JSON: " + body.failure().message};
  if (body->object() == nullptr)
    return Failure{ErrorCode::kInvalid, "the body must be a JSON object"};
  return body;
}

}  // namespace

Server::Server(EventLoop& loop, Supervisor& supervisor, ServerSettings settings)
    : supervisor_(supervisor),
      site_(loop, supervisor, std::move(settings.tools), std::move(settings.admission)),
      doorman_(std::move(settings.names)),
      dialects_{E2bSandbox(), NativeSandboxes(), NativeFiles(), NativeSession(), Operations(),
                Mcp(),        E2bControl(),      SweRex(),      SandboxFusion()} {
  doorman_.AddKey(settings.operator_key, nullptr);
  for (const TenantSettings& tenant : settings.tenants) {
    doorman_.AddKey(tenant.key, &site_.tenants.emplace_back(loop, supervisor, tenant, site_.tools));
  }
}

Task<Status> Server::Start(Fd socket, TlsContext identity) {
  const std::string usual = DescribeSandbox();
  for (Tenant& tenant : site_.tenants) {
    STOCKADE_CO_TRY(tenant.log, supervisor_.LogAt(tenant.policy().audit_path));
    STOCKADE_CO_TRY(const Equipment equipment, co_await tenant.profiles.Find(usual));
    STOCKADE_CO_CHECK(supervisor_.MountsFor(*equipment.profile));
  }
  STOCKADE_CO_CHECK(co_await site_.health.Check());
  listener_.emplace(site_.loop, std::move(socket), std::move(identity),
                    [this](http::Exchange& exchange) { return Handle(exchange); });
  co_return Status();
}

Task<Reply> Server::Handle(http::Exchange& exchange) {
  Call call{site_, exchange};
  const Dialect* dialect = nullptr;
  Result<Reply> answer = co_await Dispatch(call, dialect);
  if (!answer.ok()) {
    const bool has_own = dialect != nullptr && dialect->refuse != nullptr;
    answer = has_own ? dialect->refuse(call, answer.failure()) : http::Refusal(answer.failure());
  }
  HttpHeaders& headers = answer->headers;
  if (answer->status == 429 || answer->status == 503) headers.emplace_back("Retry-After", "1");
  if (answer->status == 401) headers.emplace_back("WWW-Authenticate", "Bearer");
  // A guest's file or text must never be taken for a page.
  headers.emplace_back("X-Content-Type-Options", "nosniff");
  headers.emplace_back("Cache-Control", "no-store");
  ++site_.replies[answer->status];
  co_return *std::move(answer);
}

// No byte of a body is read before its sender is known.
Answer Server::Dispatch(Call& call, const Dialect*& dialect) {
  Segments path = call.exchange.Segments();
  const std::string key = TakePrefix(path, "key");
  call.box = TakePrefix(path, "box");
  Routed routed = FindRoute(dialects_, call.exchange, path);
  dialect = routed.dialect;
  STOCKADE_CO_CHECK(doorman_.CheckSite(call.exchange));
  if (routed.route == nullptr) co_return RefuseUnrouted(routed.other_methods);
  const Route& route = *routed.route;
  call.captures = std::move(routed.captures);
  if (route.access == Access::kAnyone) co_return co_await route.handle(call);

  STOCKADE_CO_CHECK(dialect->identify != nullptr ? dialect->identify(call)
                                                 : doorman_.Identify(call, key));
  STOCKADE_CO_CHECK(CheckAccess(call, route.access));
  call.exchange.Protect();
  if (call.tenant != nullptr) {
    STOCKADE_CO_TRY(call.share, call.tenant->requests.Take(1));
    call.exchange.Hold(call.share);
  }
  if (route.body == Body::kJson) {
    STOCKADE_CO_TRY(const std::string text, co_await call.ReadJsonText());
    STOCKADE_CO_TRY(call.body, ParseObject(text));
  }
  co_return co_await route.handle(call);
}

Task<Status> Server::UntilQuiet() {
  const auto has_requests = [](const Tenant& tenant) { return tenant.requests.used() > 0; };
  Timer timer(site_.loop);
  // At least once, so that the last replies of sessions go out.
  do {
    co_await Sleep(timer, 50ms);
  } while (!site_.admission.idle() || std::ranges::any_of(site_.tenants, has_requests));
  co_return Status();
}

Task<Status> Server::Drain(Duration limit) {
  site_.admission.Stop();
  (void)co_await Within(site_.loop, limit, "the drain", UntilQuiet());
  Status closed;
  for (const std::shared_ptr<Lease>& lease : site_.leases.List(nullptr)) {
    if (Status one = site_.leases.Close(lease, "the server has stopped"); !one.ok()) closed = one;
  }
  (void)co_await Within(site_.loop, 2s, "the last replies", UntilQuiet());
  co_return closed;
}

}  // namespace stockade::server
