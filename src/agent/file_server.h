// Answers the owner's requests about the sandbox's own files, with the guest's rights and view.
#ifndef STOCKADE_AGENT_FILE_SERVER_H_
#define STOCKADE_AGENT_FILE_SERVER_H_

#include <cstdint>
#include <map>
#include <string>

#include "agent/changes.h"
#include "base/fd.h"
#include "wire/file_protocol.h"

namespace stockade::agent {

class FileServer final : public FileSystem {
 public:
  // What the owner changes is kept out of `changes`.
  explicit FileServer(Changes& changes) : changes_(changes) {}

  FileReply Handle(const FileRequest& request) override;

 private:
  struct OpenFile {
    Fd fd;
    std::string path;
  };

  FileReply Open(const FileRequest& request);
  FileReply OnPath(const FileRequest& request);

  Changes& changes_;
  std::map<uint64_t, OpenFile> files_;
  uint64_t last_handle_ = 0;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_FILE_SERVER_H_
