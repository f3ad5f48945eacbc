#include "sandbox/host_mounts_quota.h"

#include <algorithm>

namespace stockade {

void MountQuota::Created(HostId id) { charges_[id].entry += Take(kEntryCost); }

void MountQuota::Resized(HostId id, uint64_t from, uint64_t to) {
  if (to > from) {
    charges_[id].data += Take(to - from);
  } else if (const auto found = charges_.find(id); found != charges_.end()) {
    const uint64_t refund = std::min(from - to, found->second.data);
    found->second.data -= refund;
    left_ += refund;
  }
}

void MountQuota::Freed(HostId id) {
  if (const auto charge = charges_.extract(id))
    left_ += charge.mapped().entry + charge.mapped().data;
}

uint64_t MountQuota::Take(uint64_t amount) {
  amount = std::min(amount, left_);
  left_ -= amount;
  return amount;
}

}  // namespace stockade
