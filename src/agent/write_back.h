// Takes the guest's changes to its copies of writable mounts to the host. It only asks, with the
// requests of a WASM guest, so the gate checks, counts and logs each one.
#ifndef STOCKADE_AGENT_WRITE_BACK_H_
#define STOCKADE_AGENT_WRITE_BACK_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "agent/copies.h"
#include "agent/uplink.h"
#include "base/waiting.h"
#include "wire/file_protocol.h"

namespace stockade::agent {

class WriteBack {
 public:
  struct Refusal {
    std::string path;
    int error = 0;
  };
  // With the first change that the host did not take. The others have still been tried.
  using Done = std::function<void(const std::optional<Refusal>&)>;

  WriteBack(EventLoop& loop, Uplink& uplink, Copies& copies)
      : uplink_(uplink), copies_(copies), answered_(loop), tasks_(loop) {}

  // With nothing to write, it calls `done` at once.
  void Flush(Done done);
  Status OnReply(const Message& message);

 private:
  Task<Status> Work();
  // Each of these gives an errno, or 0.
  Task<int> Carry(const Change& change);
  Task<int> Remove(GuestPath path);
  Task<int> Write(GuestPath path, Fd file);
  Task<FileReply> Ask(FileRequest request);

  Uplink& uplink_;
  Copies& copies_;
  std::vector<Done> waiting_;
  bool working_ = false;
  std::optional<FileReply> reply_;
  Signal answered_;
  TaskSet tasks_;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_WRITE_BACK_H_
