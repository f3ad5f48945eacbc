#include "agent/folder.h"

#include <fcntl.h>

#include <string_view>

namespace stockade::agent {

Folder::Folder(int parent, const char* path) {
  const int opened = openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (opened >= 0) stream_.reset(fdopendir(opened));
}

const dirent* Folder::Next() {
  while (const dirent* entry = valid() ? readdir(stream_.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") return entry;
  }
  return nullptr;
}

}  // namespace stockade::agent
