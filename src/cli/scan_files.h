// Finds the files that `stockade scan` reads.
#ifndef STOCKADE_CLI_SCAN_FILES_H_
#define STOCKADE_CLI_SCAN_FILES_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace stockade {

struct PathNote {
  std::string path;
  std::string reason;
};

struct ScanFiles {
  std::vector<std::string> paths;
  std::vector<PathNote> skipped;    // On purpose.
  std::vector<PathNote> unscanned;  // Wholly or in part, for a fault.
};

bool IsNotebook(std::string_view path);
bool HasPythonSuffix(std::string_view path);

// `root` itself is taken whatever it is called, and followed if it is a link. No link below it is.
// A glob of `excluded` matches a name, or a path from `root`.
Result<ScanFiles> FindScanFiles(const std::string& root, const std::vector<std::string>& excluded);

// A failure's message does not repeat the path.
Result<std::string> ReadScanFile(const std::string& path);

}  // namespace stockade

#endif  // STOCKADE_CLI_SCAN_FILES_H_
