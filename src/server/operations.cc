// What operators use: the dashboard, approvals, the timeline, metrics and the health check.

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>
#include <utility>

#include "server/assets.h"
#include "server/fields.h"
#include "server/metrics.h"
#include "server/native/native.h"

namespace stockade::server {
namespace {

constexpr size_t kMaxTimeline = 200;
constexpr size_t kMaxQuestions = 500;

// These hold nothing of any tenant's.
Answer Page(Call& call) {
  const std::vector<std::string> path = call.exchange.Segments();
  const std::string last = path.empty() ? "" : path.back();
  constexpr auto kFiles = std::to_array<std::pair<std::string_view, const char*>>(
      {{"dashboard.js", "text/javascript; charset=utf-8"},
       {"dashboard.css", "text/css; charset=utf-8"},
       {"openapi.json", "application/json"}});
  for (const auto& [name, type] : kFiles) {
    if (last == name) co_return Reply{200, type, std::string(Asset(name))};
  }
  Reply reply{200, "text/html; charset=utf-8", std::string(Asset("dashboard.html"))};
  reply.headers = {{"Content-Security-Policy",
                    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
                    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
                    "require-trusted-types-for 'script'"},
                   {"Referrer-Policy", "no-referrer"}};
  co_return reply;
}

// The reason may name the host's paths, and the caller may be anybody.
Answer CheckHealth(Call& call) {
  if (!call.site.admission.CheckOpen().ok())
    co_return JsonReply(Json::Object{{"status", "stopping"}}, 503);
  const Status health = co_await call.site.health.Check();
  if (health.ok()) co_return JsonReply(Json::Object{{"status", "ok"}});
  co_return JsonReply(Json::Object{{"status", "failing"}, {"code", NameOf(health.failure().code)}},
                      503);
}

Answer Metrics(Call& call) {
  co_return Reply{200, "text/plain; version=0.0.4; charset=utf-8",
                  WriteMetrics(call.site, call.scope())};
}

Answer ListApprovals(Call& call) {
  Json::Array questions;
  for (const auto& lease : call.site.leases.List(call.scope())) {
    // A few of each sandbox's, so that one cannot push the others out of sight.
    Json::Array own = lease->Questions();
    own.resize(std::min<size_t>(own.size(), 20));
    if (questions.size() < kMaxQuestions) std::ranges::move(own, std::back_inserter(questions));
  }
  co_return JsonReply(
      Json::Object{{"approvals", std::move(questions)}, {"can_decide", call.is_operator}});
}

Answer Decide(Call& call) {
  STOCKADE_CO_TRY(const auto lease, FindVisible(call));
  Fields fields(call.body);
  const bool approved = fields.Flag("approved");
  STOCKADE_CO_CHECK(fields.CheckAll());
  if (call.body["approved"].is_null())
    co_return Failure{ErrorCode::kInvalid, R"(the request needs "approved")"};
  const std::string_view digits = call.captures[1];
  int64_t number = 0;
  if (std::from_chars(digits.begin(), digits.end(), number).ptr != digits.end()) number = 0;
  STOCKADE_CO_CHECK(lease->Decide(number, approved));
  co_return Reply{204};
}

Answer Timeline(Call& call) {
  const bool problems = call.exchange.Query("only") == "problems";
  std::vector<std::pair<const Tenant*, std::string_view>> records;
  for (const Tenant& tenant : call.site.tenants) {
    if (!call.is_operator && &tenant != call.tenant) continue;
    const auto& kept = problems ? tenant.activity.problems : tenant.activity.latest;
    for (auto record = kept.rbegin(); record != kept.rend(); ++record)
      records.emplace_back(&tenant, *record);
  }
  std::ranges::stable_sort(records, std::greater(),
                           [](const auto& entry) { return FieldOfRecord(entry.second, "time"); });
  records.resize(std::min(records.size(), kMaxTimeline));
  Json::Array events;
  for (const auto& [tenant, record] : records) {
    events.emplace_back(
        Json::Object{{"tenant", tenant->name()}, {"record", Json::Raw{std::string(record)}}});
  }
  co_return JsonReply(Json::Object{{"events", std::move(events)}});
}

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/", Page, Access::kAnyone},
    {"GET", "/dashboard.js", Page, Access::kAnyone},
    {"GET", "/dashboard.css", Page, Access::kAnyone},
    {"GET", "/openapi.json", Page, Access::kAnyone},
    {"GET", "/health", CheckHealth, Access::kAnyone},
    {"GET", "/metrics", Metrics, Access::kTenantOrOperator},
    {"GET", "/v1/events", Timeline, Access::kTenantOrOperator},
    {"GET", "/v1/approvals", ListApprovals, Access::kTenantOrOperator},
    {"POST", "/v1/approvals/*/*", Decide, Access::kOperator},
});

}  // namespace

Dialect Operations() { return {kRoutes}; }

}  // namespace stockade::server
