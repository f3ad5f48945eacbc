#include "worker/fs/folder_reader.h"

#include <algorithm>

namespace stockade {

FolderReader::Next FolderReader::After(FileSystem& files, const GuestPath& folder,
                                       const std::string& name) {
  if (!Holds(folder, name)) {
    request_ = {.op = FileOp::kList, .path = folder, .data = name};
    page_ = files.Handle(*request_);
    if (page_.error != 0) return {.error = page_.error};
  }
  const auto next = std::ranges::upper_bound(page_.entries, name, {}, &FileEntry::name);
  if (next != page_.entries.end()) return {.entry = &*next};
  request_.reset();
  page_ = {};
  return {};
}

bool FolderReader::Holds(const GuestPath& folder, const std::string& name) const {
  return !name.empty() && request_ && page_.error == 0 && request_->path == folder &&
         request_->data <= name && (!page_.more || name < page_.entries.back().name);
}

}  // namespace stockade
