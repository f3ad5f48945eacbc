// Reads folders one entry at a time. A position is a name, so entries that are removed meanwhile
// make it skip no others. Only one page is kept, however many folders are open.
#ifndef STOCKADE_WORKER_FS_FOLDER_READER_H_
#define STOCKADE_WORKER_FS_FOLDER_READER_H_

#include <cstdint>
#include <optional>
#include <string>

#include "base/guest_path.h"
#include "wire/file_protocol.h"

namespace stockade {

struct FolderPosition {
  uint64_t count = 0;  // How many entries lie before it,
  std::string name;    // and the last of those.
};

class FolderReader {
 public:
  struct Next {
    int error = 0;
    const FileEntry* entry = nullptr;  // Null at the end. Valid until the next call.
  };

  // The first entry whose name sorts after `name`. An empty name starts a fresh listing.
  Next After(FileSystem& files, const GuestPath& folder, const std::string& name);

 private:
  bool Holds(const GuestPath& folder, const std::string& name) const;

  std::optional<FileRequest> request_;
  FileReply page_;
};

}  // namespace stockade

#endif  // STOCKADE_WORKER_FS_FOLDER_READER_H_
