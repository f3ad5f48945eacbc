// What happened to a sandbox's own files between two moments.
#ifndef STOCKADE_WORKER_FS_FILE_CHANGES_H_
#define STOCKADE_WORKER_FS_FILE_CHANGES_H_

#include <cstddef>
#include <string>
#include <vector>

namespace stockade {

// The net effect: a file that came and went is in no list. The lists are sorted. The first two
// together, and the third, hold at most kMaxPaths paths of kMaxBytes in all.
struct FileChanges {
  static constexpr size_t kMaxPaths = 10'000;
  static constexpr size_t kMaxBytes = size_t{1} << 20;

  std::vector<std::string> written;  // Files that were made, changed or moved here.
  std::vector<std::string> folders;  // Folders that were made or moved here.
  std::vector<std::string> removed;  // Files and folders. A moved folder stands for all in it.
  bool truncated = false;
};

}  // namespace stockade

#endif  // STOCKADE_WORKER_FS_FILE_CHANGES_H_
