#ifndef STOCKADE_EGRESS_RESOLVER_H_
#define STOCKADE_EGRESS_RESOLVER_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "base/result.h"
#include "base/task.h"
#include "policy/address.h"

namespace stockade {

using Addresses = std::vector<IpAddress>;

class Resolver {
 public:
  virtual ~Resolver() = default;
  // Slow lookups delay only others with the same `asker`, which is compared and never followed.
  virtual Task<Result<Addresses>> Resolve(std::string name, const void* asker) = 0;
};

// Asks the host's C library, and blocks.
Result<Addresses> LookUp(const std::string& name);

// Calls `look_up` on a bounded number of other threads, which may outlive the resolver.
std::unique_ptr<Resolver> MakeResolver(
    EventLoop& loop, std::function<Result<Addresses>(const std::string&)> look_up = LookUp);

}  // namespace stockade

#endif  // STOCKADE_EGRESS_RESOLVER_H_
