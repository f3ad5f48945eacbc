#include "server/leases.h"

#include <algorithm>
#include <chrono>

#include "base/text.h"
#include "mcp/sources.h"

namespace stockade::server {
namespace {

constexpr Duration kSweepInterval = std::chrono::milliseconds(500);
constexpr size_t kMaxEndings = 4096;
constexpr size_t kMaxDescription = size_t{4} << 20U;

// A tenant's name holds no slash.
std::string KeyFor(const Tenant& tenant, std::string_view protocol, std::string_view name) {
  return Concat(tenant.name(), '/', protocol, '/', name);
}

}  // namespace

Leases::Leases(EventLoop& loop, Admission& admission, const OperatorTools& tools)
    : loop_(loop), admission_(admission), tools_(tools), sweep_(loop) {
  Sweep();
}

Task<Result<std::shared_ptr<Lease>>> Leases::Open(Tenant& tenant, Order order) {
  if (!order.has_ticket) STOCKADE_CO_CHECK(admission_.CheckOpen());
  if (order.description.size() > kMaxDescription) {
    co_return Failure{ErrorCode::kPolicy, "a server takes at most 4MiB of policy and tools"};
  }
  const auto lease = std::make_shared<Lease>(loop_, tenant, order.protocol);
  STOCKADE_CO_TRY(lease->share_, tenant.sandboxes.Take(1));
  const std::shared_ptr<Sandbox> parent = order.parent;
  Equipment equipment = parent ? tenant.profiles.EquipmentOf(*parent) : Equipment();
  if (const auto elder = parent ? Find(&tenant, parent->id()) : nullptr)
    lease->born_ = elder->born_;
  if (!parent) {
    STOCKADE_CO_TRY(equipment, co_await tenant.profiles.Find(std::move(order.description)));
  }
  auto opening =
      tenant.profiles.Open(equipment, OwnerFor(*lease, equipment, std::move(order)), parent);
  STOCKADE_CO_TRY(lease->sandbox_, co_await opening);
  lease->last_used_ = std::chrono::steady_clock::now();
  by_id_[lease->sandbox().id()] = lease;
  co_return lease;
}

Owner Leases::OwnerFor(Lease& lease, const Equipment& equipment, Order order) {
  Activity& activity = lease.tenant().activity;
  lease.SetApprover(std::move(order.client.on_approve));
  Owner owner;
  owner.on_call = [this, &lease,
                   to_client = std::move(order.client.on_call)](const ToolRequest& call) {
    if (!tools_.Has(call.tool)) return to_client(call);
    tools_.call(call, lease.lifetime_.Bind([&lease, id = call.call](bool ok, std::string result) {
      lease.sandbox().Return(id, ok, std::move(result));
    }));
  };
  owner.on_approve = [this, &lease, sources = equipment.sources](const ToolRequest& call) {
    lease.Ask(call, tools_.Has(call.tool) || (sources && sources->Has(call.tool)));
  };
  owner.on_event = [&activity,
                    to_client = std::move(order.client.on_event)](std::string_view line) {
    activity.Note(line);
    if (to_client) to_client(line);
  };
  owner.on_report = [&activity](const RunReport& report) { activity.Count(report); };
  if (order.has_ticket) return owner;
  owner.queue = [this, &lease](std::function<void()> on_outcome) {
    return admission_.Enter(
        lease.tenant(), [&sandbox = lease.sandbox()] { return sandbox.AwaitsOwner(); },
        std::move(on_outcome));
  };
  return owner;
}

void Leases::Keep(const std::shared_ptr<Lease>& lease, std::string_view name) {
  lease->key_ = KeyFor(lease->tenant(), lease->protocol_, name);
  kept_[lease->key_] = lease;
}

std::shared_ptr<Lease> Leases::FindKept(const Tenant& tenant, std::string_view protocol,
                                        std::string_view name) {
  const auto found = kept_.find(KeyFor(tenant, protocol, name));
  return found == kept_.end() ? nullptr : found->second;
}

Status Leases::TakeEnding(const Tenant& tenant, std::string_view protocol, std::string_view name) {
  const auto found = std::ranges::find(endings_, KeyFor(tenant, protocol, name),
                                       [](const auto& ending) -> auto& { return ending.first; });
  if (found == endings_.end()) return {};
  const Failure ended{ErrorCode::kClosed, "the sandbox is closed: " + found->second};
  endings_.erase(found);
  return ended;
}

std::shared_ptr<Lease> Leases::Find(const Tenant* tenant, std::string_view id) {
  const auto found = by_id_.find(id);
  std::shared_ptr<Lease> lease = found == by_id_.end() ? nullptr : found->second.lock();
  return lease && (tenant == nullptr || &lease->tenant() == tenant) ? lease : nullptr;
}

std::vector<std::shared_ptr<Lease>> Leases::List(const Tenant* tenant) {
  std::erase_if(by_id_, [](const auto& entry) { return entry.second.expired(); });
  std::vector<std::shared_ptr<Lease>> leases;
  for (const auto& [id, weak] : by_id_) {
    std::shared_ptr<Lease> lease = weak.lock();
    if (tenant == nullptr || &lease->tenant() == tenant) leases.push_back(std::move(lease));
  }
  std::ranges::sort(leases, {}, &Lease::opened_);
  return leases;
}

Status Leases::Close(const std::shared_ptr<Lease>& lease, std::string_view why) {
  Status closed = lease->sandbox().Close(why);
  lease->share_.reset();
  by_id_.erase(lease->sandbox().id());
  if (!why.empty() && !lease->key_.empty()) endings_.emplace_back(lease->key_, why);
  if (endings_.size() > kMaxEndings) endings_.pop_front();
  kept_.erase(std::exchange(lease->key_, {}));
  return closed;
}

void Leases::Sweep() {
  for (const std::shared_ptr<Lease>& lease : List(nullptr)) {
    lease->ForgetAnswered();
    // A log that fails here shows in the health check, and refuses the tenant's next sandbox.
    if (const auto [left, why] = lease->TimeLeft(); left <= Duration::zero())
      (void)Close(lease, why);
    // Only the native API, which keeps no state of its own, has a word for a killed sandbox.
    if (lease->state_ && lease->sandbox().killed()) (void)Close(lease, "an operator has killed it");
  }
  sweep_.Set(kSweepInterval, [this] { Sweep(); });
}

}  // namespace stockade::server
