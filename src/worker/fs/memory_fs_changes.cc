// Changes are kept as marks on nodes, and become paths only when they are asked for. So renaming a
// large folder is as quick as renaming a file, and files that come and go leave nothing behind.
#include <algorithm>
#include <utility>
#include <vector>

#include "worker/fs/memory_fs.h"

namespace stockade {
namespace {

bool HasRoom(size_t paths, size_t bytes) {
  return paths < FileChanges::kMaxPaths && bytes <= FileChanges::kMaxBytes;
}

}  // namespace

void MemoryFs::NoteRemoved(const GuestPath& path) {
  if (!HasRoom(removed_.size(), removed_bytes_ + path.text().size())) {
    removed_truncated_ = true;
  } else if (removed_.insert(path).second) {
    removed_bytes_ += path.text().size();
  }
}

// Nothing for a node that no path reaches: it is removed, or renaming has put it too deep.
std::optional<std::string> MemoryFs::PathOf(const Node& node) const {
  std::vector<std::string_view> names;
  for (const Node* step = &node; step->stat.inode != kRoot; step = &nodes_.at(step->parent)) {
    if (step->parent == kNoInode || names.size() == GuestPath::kMaxDepth) return std::nullopt;
    names.push_back(step->name);
  }
  std::string path;
  for (auto name = names.rbegin(); name != names.rend(); ++name) path.append("/").append(*name);
  if (path.size() > GuestPath::kMaxSize) return std::nullopt;
  return path;
}

FileChanges MemoryFs::TakeChanges() {
  FileChanges changes{.truncated = std::exchange(removed_truncated_, false)};
  for (const GuestPath& path : std::exchange(removed_, {})) {
    if (Find(path).node == nullptr) changes.removed.push_back(path.text());
  }
  removed_bytes_ = 0;

  // All that is in a folder arrived with it.
  std::vector<Inode> queue(changed_.begin(), changed_.end());
  size_t bytes = 0;
  for (size_t i = 0; i < queue.size(); ++i) {
    const Node& node = nodes_.at(queue[i]);
    std::optional<std::string> path = PathOf(node);
    bytes += path ? path->size() : 0;
    if (!HasRoom(i, bytes)) {
      changes.truncated = true;
      break;
    }
    if (!path) continue;
    (node.is_folder() ? changes.folders : changes.written).push_back(*std::move(path));
    for (const auto& [name, child] : node.children) {
      if (queue.size() > FileChanges::kMaxPaths) break;
      if (!changed_.contains(child)) queue.push_back(child);
    }
  }
  for (const Inode inode : std::exchange(changed_, {})) nodes_.at(inode).arrived = false;
  std::ranges::sort(changes.written);
  std::ranges::sort(changes.folders);
  return changes;
}

}  // namespace stockade
