// E2B's control plane: making, finding, pausing and ending sandboxes.

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <utility>

#include "base/random_name.h"
#include "base/text.h"
#include "gate/audit_format.h"
#include "gate/sha256.h"
#include "policy/url.h"
#include "server/e2b/box.h"
#include "server/fields.h"

namespace stockade::server {
namespace e2b {
namespace {

// Clients choose their requests by it. This one has streamed uploads and closing of stdin, and
// lacks the metadata of files.
constexpr std::string_view kEnvdVersion = "0.5.7";
constexpr size_t kMaxMetadata = 64 << 10;

Json Describe(Lease& lease, bool with_token) {
  const Box& box = lease.state<Box>();
  const Limits& limits = lease.sandbox().profile()->policy.limits;
  const WallTime end = std::chrono::system_clock::now() + lease.TimeLeft().first;
  Json described = Json::Object{{"sandboxID", lease.sandbox().id()},
                                {"templateID", box.template_id},
                                {"clientID", "stockade"},
                                {"envdVersion", kEnvdVersion},
                                {"startedAt", FormatTime(lease.opened())},
                                {"endAt", FormatTime(end)},
                                {"cpuCount", static_cast<int>(std::ceil(limits.cpus.value))},
                                {"memoryMB", limits.memory.value.bytes >> 20U},
                                {"diskSizeMB", limits.disk.value.bytes >> 20U},
                                {"state", box.paused ? "paused" : "running"},
                                {"metadata", box.metadata},
                                {"pausedRetentionSeconds", nullptr},
                                {"expiresAt", nullptr}};
  if (with_token) {
    described.Set("envdAccessToken", box.token);
    described.Set("trafficAccessToken", box.token);
  }
  return described;
}

// The policy that says what the request does.
Result<Json> ReadWishes(const Json& body, const Tenant& tenant, Fields& fields) {
  for (const char* name : {"network", "mcp", "iam", "volumeMounts", "pausedRetentionSeconds"}) {
    if (!body[name].is_null())
      return Unsupported(Concat('"', name, "\": the server's policy decides"));
  }
  if (body["autoPause"].IsTrue() || body["autoResume"]["enabled"].IsTrue()) {
    return Unsupported("pausing or resuming a sandbox automatically");
  }
  Json limits = Json::Object();
  if (const auto cpus = fields.Whole("cpuCount")) limits.Set("cpus", *cpus);
  if (const auto memory = fields.Whole("memoryMB")) limits.Set("memory", Concat(*memory, "MiB"));
  Json policy =
      Json::Object{{"tiers", tenant.LinuxTiers()},
                   {"limits", std::move(limits)},
                   {"environment", Json::Object{{"variables", fields.TextsByName("envVars")}}}};
  if (!fields.Flag("allow_internet_access") && !body["allow_internet_access"].is_null()) {
    policy.Set("network", Json::Object{{"allow", Json::Array()}});
  }
  return policy;
}

// The sandbox that an earlier request with the same Idempotency-Key made, or null.
Result<std::shared_ptr<Lease>> FindMadeBefore(const Call& call, const Box::Origin& origin) {
  if (origin.key.empty()) return nullptr;
  for (const std::shared_ptr<Lease>& lease : call.site.leases.List(call.tenant)) {
    if (!FindBox(call.site, call.tenant, lease->sandbox().id())) continue;
    const Box::Origin& earlier = lease->state<Box>().origin;
    if (earlier.key != origin.key) continue;
    if (earlier.body_hash == origin.body_hash) return lease;
    return Failure{ErrorCode::kExists, "this Idempotency-Key was used for another request"};
  }
  return nullptr;
}

Reply Created(Lease& lease) { return JsonReply(Describe(lease, /*with_token=*/true), 201); }

Answer Create(Call& call) {
  Fields fields(call.body);
  const std::string template_id = fields.Text("templateID", "base");
  const std::optional<Duration> timeout = fields.Seconds("timeout");
  const Json metadata = fields.TextsByName("metadata");
  STOCKADE_CO_TRY(const Json policy, ReadWishes(call.body, *call.tenant, fields));
  STOCKADE_CO_CHECK(fields.Check());
  if (template_id != "base" && template_id != "code-interpreter-v1") {
    co_return Unsupported(Concat("templates, such as ", Quoted(template_id),
                                 ": the server's policy names the image"));
  }
  if (metadata.Dump().size() > kMaxMetadata)
    co_return Failure{ErrorCode::kTooLarge, "metadata is limited to 64KiB"};
  Box::Origin origin{.key = std::string(call.exchange.Header("idempotency-key"))};
  if (!origin.key.empty()) origin.body_hash = Sha256(call.body.Dump());
  STOCKADE_CO_TRY(std::shared_ptr<Lease> earlier, FindMadeBefore(call, origin));
  if (earlier) co_return Created(*earlier);
  STOCKADE_CO_TRY(std::string token, RandomName(32));
  STOCKADE_CO_CHECK(call.site.admission.CheckOpen());
  auto opening = call.site.leases.Open(
      *call.tenant, {.protocol = kProtocol,
                     .description = DescribeSandbox(policy, {}, /*e2b_home=*/true),
                     .has_ticket = true});
  STOCKADE_CO_TRY(const std::shared_ptr<Lease> lease, co_await opening);
  STOCKADE_CO_TRY(earlier, FindMadeBefore(call, origin));  // Its twin may have been quicker.
  if (earlier) co_return Created(*earlier);
  Box& box = lease->MakeState<Box>(call.site, *lease);
  box.origin = std::move(origin);
  box.token = std::move(token);
  box.template_id = template_id;
  box.metadata = metadata;
  if (timeout) lease->EndAfter(*timeout);
  call.site.leases.Keep(lease, lease->sandbox().id());
  co_return Created(*lease);
}

Result<std::shared_ptr<Lease>> Find(Call& call) {
  if (auto lease = FindBox(call.site, call.tenant, call.captures[0])) return lease;
  return Failure{ErrorCode::kNotFound,
                 Concat("the sandbox ", Quoted(call.captures[0]), " was not found")};
}

Answer Connect(Call& call) {
  STOCKADE_CO_TRY(const auto lease, Find(call));
  Fields fields(call.body);
  const std::optional<Duration> timeout = fields.Seconds("timeout");
  STOCKADE_CO_CHECK(fields.Check());
  if (!call.body["memoryMB"].is_null() || !call.body["cpuCount"].is_null() ||
      call.body["memory"] == Json(false)) {
    co_return Unsupported("changing or rebooting a sandbox as it resumes");
  }
  Box& box = call.Use(lease).state<Box>();
  if (std::exchange(box.paused, false)) {
    box.commands.SignalAll(SIGCONT);
    if (timeout) lease->EndAfter(*timeout);
  } else if (timeout) {
    lease->EndNoSoonerThan(*timeout);  // As there, connecting never shortens a running one's life.
  }
  co_return JsonReply(Describe(*lease, /*with_token=*/true));
}

Answer SetTimeout(Call& call) {
  STOCKADE_CO_TRY(const auto lease, Find(call));
  Fields fields(call.body);
  const std::optional<Duration> timeout = fields.Seconds("timeout");
  STOCKADE_CO_CHECK(fields.Check());
  if (!timeout) co_return Failure{ErrorCode::kInvalid, R"(the request needs "timeout")"};
  call.Use(lease).EndAfter(*timeout);
  co_return Reply{204};
}

Answer Pause(Call& call) {
  STOCKADE_CO_TRY(const auto lease, Find(call));
  if (call.body["memory"] == Json(false))
    co_return Unsupported("a pause that keeps only the files");
  Box& box = call.Use(lease).state<Box>();
  if (std::exchange(box.paused, true))
    co_return Failure{ErrorCode::kExists, "the sandbox is already paused"};
  lease->EndAfter(call.tenant->quotas.lifetime);
  lease->sandbox().Cancel();
  box.commands.SignalAll(SIGSTOP);
  co_return Reply{204};
}

Answer Kill(Call& call) {
  STOCKADE_CO_TRY(const auto lease, Find(call));
  STOCKADE_CO_CHECK(call.site.leases.Close(lease));
  co_return Reply{204};
}

Answer Show(Call& call) {
  STOCKADE_CO_TRY(const auto lease, Find(call));
  co_return JsonReply(Describe(*lease, /*with_token=*/true));
}

// Clients escape each name and value once more than a query needs.
bool HasMetadata(const Json& metadata, std::string_view wanted) {
  return std::ranges::all_of(Split(wanted, '&'), [&metadata](std::string_view pair) {
    const auto decode = [](std::string_view text) { return DecodePercent(DecodePercent(text)); };
    const size_t sign = pair.find('=');
    return sign == std::string_view::npos ||
           metadata[decode(pair.substr(0, sign))] == Json(decode(pair.substr(sign + 1)));
  });
}

bool IsWanted(const Box& box, const http::Exchange& exchange) {
  const std::string states = exchange.Query("state").value_or("running,paused");
  return std::ranges::count(Split(states, ','), box.paused ? "paused" : "running") > 0 &&
         exchange.Query("template").value_or(box.template_id) == box.template_id &&
         HasMetadata(box.metadata, exchange.Query("metadata").value_or(""));
}

// A page's token is the place of its first sandbox in the order, so it outlasts that sandbox.
Answer List(Call& call) {
  const http::Exchange& exchange = call.exchange;
  if (exchange.Query("startedAfter")) co_return Unsupported("listing by the time of starting");
  STOCKADE_CO_TRY(const size_t limit, ParseCount(exchange.Query("limit").value_or("100"), 1));
  const bool rising = exchange.Query("order") == "asc";
  const std::optional<std::string> first = exchange.Query("nextToken");
  std::vector<std::shared_ptr<Lease>> leases = call.site.leases.List(call.tenant);
  if (!rising) std::ranges::reverse(leases);
  Json::Array page;
  HttpHeaders headers;
  for (const std::shared_ptr<Lease>& lease : leases) {
    const std::string& id = lease->sandbox().id();
    if (!FindBox(call.site, call.tenant, id) || !IsWanted(lease->state<Box>(), exchange)) continue;
    const std::string place = std::to_string(lease->opened().time_since_epoch().count());
    if (first && (rising ? place < *first : place > *first)) continue;
    if (page.size() == limit) {
      headers.emplace_back("X-Next-Token", place);
      break;
    }
    page.push_back(Describe(*lease, /*with_token=*/false));
  }
  Reply reply = JsonReply(std::move(page));
  reply.headers = std::move(headers);
  co_return reply;
}

Answer Other(Call& call) {
  const std::vector<std::string> path = call.exchange.Segments();
  co_return Unsupported(
      Concat("E2B's ", Quoted(call.exchange.head().method + " .../" + path.back())));
}

constexpr auto kRoutes = std::to_array<Route>({
    {"POST", "/v2/sandboxes", Create},
    {"POST", "/sandboxes", Create},
    {"GET", "/v2/sandboxes", List},
    {"GET", "/sandboxes", List},
    {"GET", "/sandboxes/*", Show},
    {"DELETE", "/sandboxes/*", Kill},
    {"POST", "/v2/sandboxes/*/connect", Connect},
    {"POST", "/sandboxes/*/connect", Connect},
    {"POST", "/sandboxes/*/timeout", SetTimeout},
    {"POST", "/sandboxes/*/pause", Pause},
    {"*", "/sandboxes/**", Other},
    {"*", "/snapshots/**", Other},
    {"*", "/templates/**", Other},
    {"*", "/volumes/**", Other},
    {"*", "/secrets/**", Other},
    {"*", "/v2/**", Other},
    {"*", "/v3/**", Other},
});

Reply Refuse(const Call& /*call*/, const Failure& why) { return Refusal(why); }

}  // namespace
}  // namespace e2b

Dialect E2bControl() { return {e2b::kRoutes, e2b::Refuse}; }

}  // namespace stockade::server
