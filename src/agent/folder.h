// Reads the names in a folder.
#ifndef STOCKADE_AGENT_FOLDER_H_
#define STOCKADE_AGENT_FOLDER_H_

#include <dirent.h>

#include <memory>

namespace stockade::agent {

class Folder {
 public:
  // `path` may start at the descriptor `parent`. If it cannot be opened, errno says why.
  Folder(int parent, const char* path);

  bool valid() const { return stream_ != nullptr; }
  int fd() const { return dirfd(stream_.get()); }
  // Skips "." and "..". Null at the end.
  const dirent* Next();

 private:
  struct Closer {
    void operator()(DIR* stream) const { closedir(stream); }
  };
  std::unique_ptr<DIR, Closer> stream_;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_FOLDER_H_
