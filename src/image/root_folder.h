// A folder of the host that is a root for whatever lies in it. No path and no link leads out of it:
// links are followed here, by their text, and the kernel is never allowed to follow one.
#ifndef STOCKADE_IMAGE_ROOT_FOLDER_H_
#define STOCKADE_IMAGE_ROOT_FOLDER_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fd.h"
#include "base/guest_path.h"
#include "base/result.h"

namespace stockade::image {

enum class FileKind : uint8_t { kNone, kFolder, kFile, kProgram, kLink, kOther };

// Of one name in a folder. It follows no link.
FileKind KindIn(int folder, const std::string& name);
std::string TargetIn(int folder, const std::string& name);
// Sorted.
std::vector<std::string> NamesIn(int folder);

class RootFolder {
 public:
  static Result<RootFolder> Open(const std::string& host_path);

  // Where a path leads in a guest, free of links. It need not exist. Null if the links go round.
  std::optional<GuestPath> Resolve(std::string_view path) const;
  // Invalid, with errno, if there is a link on the way.
  Fd OpenResolved(const GuestPath& path, int flags) const;

  // These follow links, and give nothing if there is no such thing.
  FileKind KindOf(std::string_view path) const;
  std::vector<std::string> List(std::string_view folder) const;
  Fd OpenFile(std::string_view path) const;
  std::string Read(std::string_view path, size_t limit) const;

 private:
  explicit RootFolder(Fd folder) : folder_(std::move(folder)) {}

  Fd folder_;
};

}  // namespace stockade::image

#endif  // STOCKADE_IMAGE_ROOT_FOLDER_H_
