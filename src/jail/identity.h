// Who the guest is on the host: the caller, or nobody if the caller is the host's root.
#ifndef STOCKADE_JAIL_IDENTITY_H_
#define STOCKADE_JAIL_IDENTITY_H_

#include <sys/types.h>

#include "base/fd.h"
#include "base/result.h"

namespace stockade::jail {

inline constexpr unsigned kNobody = 65534;

class Identity {
 public:
  // `inner` is its user and group within the sandbox.
  static Result<Identity> Find(unsigned inner);

  bool replaces_root() const { return replaces_root_; }

  // The keeper maps the ids of its child's user namespace, and then the child takes them.
  Status Map(pid_t child) const;
  Status Assume() const;

  // A user namespace for an id-mapped mount, in which this owner's files are the guest's.
  Result<Fd> MapOwner(uid_t user, gid_t group) const;

 private:
  Status WriteMaps(pid_t process, uid_t user, gid_t group) const;

  bool replaces_root_ = false;
  unsigned inner_ = 0;
  uid_t user_ = 0;
  gid_t group_ = 0;
};

// Says which setting keeps this host from giving us a usable user namespace, and how to change it.
// It reads errno.
Failure NamespacesForbidden();

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_IDENTITY_H_
