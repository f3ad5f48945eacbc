// Where a guest's copies of its mounts lie, on a tier that cannot show it the host's own files.
#ifndef STOCKADE_TIERS_LINUX_COPIES_H_
#define STOCKADE_TIERS_LINUX_COPIES_H_

#include <cstdint>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/result.h"

namespace stockade {

class MountTable;

// The tier provides `store`: an empty folder that the agent can write, with room for what is there
// now and for limits.disk. It shows a folder's store at `guest` too, read-only unless `write`. For
// a file, `guest` is a link to `file` in the store, which the agent makes if it is missing.
struct Copy {
  std::string guest;
  std::string store;
  bool write = false;
  bool is_file = false;
  uint64_t bytes = 0;  // In whole pages, and one for each name.
  uint64_t names = 0;
};

// Sorted by guest path. Fails with kPolicy for mounts that have too many files.
Result<std::vector<Copy>> PlanCopies(const MountTable& mounts);

// For the agent's Configure message.
Json ToJson(const std::vector<Copy>& copies);

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_COPIES_H_
