// What a server makes of a client's policy. docs/server.md has the rules.
#ifndef STOCKADE_POLICY_NARROW_H_
#define STOCKADE_POLICY_NARROW_H_

#include <cstddef>
#include <memory>

#include "base/result.h"
#include "policy/policy.h"

namespace stockade {

struct Node;

struct OuterPolicy {
  static constexpr size_t kMaxAskedSize = size_t{64} << 10U;

  // The operator's policy, less what `asked` takes away. Whatever would add to it fails with
  // kPolicy. No text of `asked` is ever used as a path, a secret, a command or an image: it can
  // only repeat the operator's.
  Result<Policy> Narrow(const PolicySource& asked) const;

  std::shared_ptr<const Policy> policy;
  std::shared_ptr<const Node> written;  // What `policy` was parsed from.
};

}  // namespace stockade

#endif  // STOCKADE_POLICY_NARROW_H_
