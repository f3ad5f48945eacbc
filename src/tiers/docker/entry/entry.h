// What the keeper and stockade-entry, a container's first program, agree on.
#ifndef STOCKADE_TIERS_DOCKER_ENTRY_ENTRY_H_
#define STOCKADE_TIERS_DOCKER_ENTRY_ENTRY_H_

#include <sys/stat.h>
#include <unistd.h>

#include <string>
#include <string_view>

#include "base/text.h"

namespace stockade::docker {

inline constexpr std::string_view kEntryPath = "/.stockade/stockade-entry";
// Its arguments are a program's, after any number of this flag, each with a path and a target.
inline constexpr std::string_view kLinkFlag = "--link";
// Or else one of these, and paths. It answers with a line, and lives until its input ends.
inline constexpr std::string_view kIdentifyFlag = "--identify";
inline constexpr std::string_view kMakeFlag = "--make";

inline constexpr std::string_view kUnreadable = " unreadable";

// The same only for the same file under the same kernel, and for readers that may both read it.
inline std::string Identify(const char* path) {
  struct stat status{};
  if (stat(path, &status) != 0) return "missing,";
  const bool readable = access(path, S_ISDIR(status.st_mode) ? R_OK | X_OK : R_OK) == 0;
  return Concat(status.st_dev, ' ', status.st_ino, readable ? "" : kUnreadable, ',');
}

}  // namespace stockade::docker

#endif  // STOCKADE_TIERS_DOCKER_ENTRY_ENTRY_H_
