// The host's files as a guest may see them. A guest that takes over its kernel can read every byte
// of its disks, so what it must not read is left out here.
#ifndef STOCKADE_VM_TREE_H_
#define STOCKADE_VM_TREE_H_

#include <sys/stat.h>

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"

namespace stockade::vm {

using FileId = std::pair<dev_t, ino_t>;

// A file, folder or symbolic link.
struct Node {
  std::string name;
  mode_t mode = S_IFDIR | 0755;
  uint64_t size = 0;
  timespec changed{};
  timespec touched{};  // A file's ctime, which no tool can set back.
  FileId id;
  std::string source;  // A file's path on the host, or a link's target.
  std::vector<Node> children;
  bool listed = true;  // False for a folder that the budget did not reach.
};

struct Sight {
  std::set<std::string> hidden;  // Host paths, free of links.
  bool as_nobody = false;        // The caller is root, whose guests have nobody's rights.
};

// What is hidden or unreadable is there, but empty. The scan is breadth first, and passes over the
// folders that would take it beyond `budget` names.
Result<Node> Scan(const std::string& path, const Sight& sight, size_t budget);

// Changes with all that was scanned, but for Python's caches.
std::string Fingerprint(const Node& node);

}  // namespace stockade::vm

#endif  // STOCKADE_VM_TREE_H_
