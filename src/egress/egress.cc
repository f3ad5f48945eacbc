#include "egress/egress.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "egress/context.h"
#include "egress/fetch.h"
#include "egress/postgres/session.h"
#include "egress/proxy.h"
#include "egress/tunnel.h"

namespace stockade {
namespace {

// The connection that asks is already counted.
Status CheckRoom(EgressContext& context, DenialKind kind, std::string_view target) {
  if (context.connections <= context.limits.connections) return {};
  return context.gate.Deny(kind, target, "open_connections",
                           Concat("the sandbox has ", context.limits.connections,
                                  " connections open. Close some first"));
}

// A refusal in words takes room too. Beyond this, it is a reset.
bool HasRoomToRefuse(const EgressContext& context) {
  return context.connections <= 2 * context.limits.connections;
}

// A guest looks "localhost" up by itself, so a rule that is written for that name must be found by
// the address.
Endpoint AsRulesKnowIt(const NetworkPolicy& policy, const Endpoint& reached) {
  if (!IsLocalhost(reached.host)) return reached;
  const Endpoint named = Endpoint::Localhost(reached.port);
  if (!policy.Grants(reached)) return policy.Grants(named) ? named : reached;
  const auto has_rule = [&policy](const Endpoint& endpoint) {
    return std::ranges::any_of(policy.AllRules(), [&endpoint](const NetworkRule* rule) {
      return !rule->host.is_wildcard() && rule->host.Grants(endpoint);
    });
  };
  const bool has_login = std::ranges::count(policy.logins, named, &MirrorLogin::server) > 0;
  return (has_rule(named) || has_login) && !has_rule(reached) ? named : reached;
}

Result<std::unique_ptr<Route>> AdmitDirect(EgressContext& context, std::string_view name,
                                           uint16_t port, std::string_view target) {
  STOCKADE_CHECK(CheckRoom(context, DenialKind::kNetwork, target));
  const Result<Host> host = Host::Parse(name);
  if (!host.ok()) return DenyMalformed(context.gate, target, host.failure());
  return Route::Admit(context.loop, context.gate,
                      AsRulesKnowIt(context.gate.policy(), {*host, port}));
}

}  // namespace

Egress::Egress(EventLoop& loop, Network& network, NetworkGate& gate, const EgressLimits& limits)
    : context_(std::make_unique<EgressContext>(loop, network, gate, limits)) {}

Egress::~Egress() = default;

Task<Status> Egress::ServeProxy(std::unique_ptr<Stream> guest) {
  const Share place(context_->connections, 1);
  auto stream = std::make_unique<BufferedStream>(std::move(guest));
  const Status room = CheckRoom(*context_, DenialKind::kNetwork, kProxyTarget);
  if (room.ok()) co_return co_await ServeProxyRequests(*context_, std::move(stream));
  if (!HasRoomToRefuse(*context_)) co_return room;
  co_return co_await RefuseTunnel(*context_, *stream, std::string(kProxyTarget), room.failure());
}

Task<Status> Egress::ServeDirect(std::string host, uint16_t port, std::unique_ptr<Stream> guest) {
  const Share place(context_->connections, 1);
  auto stream = std::make_unique<BufferedStream>(std::move(guest));
  const std::string target = Concat(host, ':', port);
  const Result<std::unique_ptr<Route>> route = AdmitDirect(*context_, host, port, target);
  if (route.ok()) co_return co_await ServeTunnel(*context_, **route, std::move(stream), nullptr);
  if (!HasRoomToRefuse(*context_)) co_return route.failure();
  co_return co_await RefuseTunnel(*context_, *stream, target, route.failure());
}

Task<Status> Egress::ServeDatabase(std::string name, std::unique_ptr<Stream> guest) {
  const Share place(context_->connections, 1);
  const Status room = CheckRoom(*context_, DenialKind::kDatabase, name);
  if (!HasRoomToRefuse(*context_)) co_return room;
  co_return co_await postgres::Serve(context_->databases, std::move(name), std::move(guest), room);
}

Task<Egress::Parcel> Egress::Fetch(Parcel request) {
  const Share place(context_->connections, 1);
  const Status room = CheckRoom(*context_, DenialKind::kNetwork, kFetchTarget);
  if (!room.ok()) co_return RefuseFetch(context_->gate, kFetchTarget, room.failure());
  co_return co_await ServeFetch(*context_, std::move(request));
}

Result<std::string> Egress::Authorities() {
  const NetworkPolicy& policy = context_->gate.policy();
  STOCKADE_TRY(std::string company, CompanyAuthorities(policy));
  if (!policy.ReadsRequests()) return company;
  STOCKADE_TRY(const std::string own, context_->authority.Pem());
  return own + company;
}

}  // namespace stockade
