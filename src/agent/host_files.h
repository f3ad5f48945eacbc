// Changes to the host's mounts. The agent only asks for them, with the requests of a WASM guest, so
// the gate checks, counts and logs each one.
#ifndef STOCKADE_AGENT_HOST_FILES_H_
#define STOCKADE_AGENT_HOST_FILES_H_

#include <optional>
#include <string>

#include "agent/copy_index.h"
#include "agent/uplink.h"
#include "base/waiting.h"
#include "wire/file_protocol.h"

namespace stockade::agent {

// One at a time. Each takes the guest's paths, and gives an errno or 0.
class HostFiles {
 public:
  HostFiles(EventLoop& loop, Uplink& uplink) : uplink_(uplink), answered_(loop) {}

  Task<int> MakeFolder(std::string path, Item item);
  Task<int> Rename(std::string from, std::string to);
  Task<int> Remove(std::string path, bool folder);
  // With an empty `source`, only the time and the executable bit. If the guest has `replaced` the
  // file, its other names on the host keep the old bytes.
  Task<int> Write(std::string path, Item item, std::string source, bool replaced);

  Status OnReply(const Message& message);

 private:
  Task<int> Fill(uint64_t handle, uint64_t size, Fd file);
  Task<FileReply> Ask(FileOp op, std::string path, uint32_t flags = 0);
  Task<FileReply> Ask(FileRequest request);

  Uplink& uplink_;
  std::optional<FileReply> reply_;
  Signal answered_;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_HOST_FILES_H_
