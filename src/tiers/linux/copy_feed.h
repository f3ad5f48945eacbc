// Keeps a guest's copies of its mounts up to date: before a run or a process starts, it sends what
// has changed on the host. It reads as a WASM guest would, so the same rules keep the log, secrets
// and all beyond a link from it. The way back is the gate's: see src/agent/write_back.h.
#ifndef STOCKADE_TIERS_LINUX_COPY_FEED_H_
#define STOCKADE_TIERS_LINUX_COPY_FEED_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "base/waiting.h"
#include "sandbox/host_mounts.h"
#include "sandbox/launcher.h"
#include "wire/copy_entry.h"

namespace stockade {

class CopyFeed {
 public:
  CopyFeed(EventLoop& loop, std::shared_ptr<const MountTable> table, Cell& agent);

  // Makes the first copies. `done` is called from the loop, and may destroy this object.
  void Begin(std::function<void(const Status&)> done);

  // Passes a message on, in order, once the copies are ready for it.
  void Send(const Message& message);
  Status OnCopied(const Message& message);
  // What the agent writes back must not be sent to it again.
  void OnWriteBack(const Message& request);

 private:
  struct Known {
    FileStat stat;
    uint64_t round = 0;  // The last that saw it.
  };

  Task<Status> Update();
  Task<Status> Visit(GuestPath path);
  Task<Status> SendFile(GuestPath path, FileStat stat);
  Task<Status> Add(CopyEntry entry);
  FileReply Look(const GuestPath& path);
  void Finish(const Status& status);

  EventLoop& loop_;
  std::shared_ptr<const MountTable> table_;
  Cell& agent_;
  HostMounts host_;
  std::function<void(const Status&)> on_first_;

  std::map<GuestPath, Known> known_;
  std::set<GuestPath> written_back_;  // Until the agent says that it has finished.
  uint64_t round_ = 0;
  uint64_t visited_ = 0;
  std::string batch_;
  bool sent_any_ = false;
  bool answer_due_ = false;
  bool updating_ = false;
  std::deque<Message> held_;
  Timer timer_;
  TaskSet tasks_;
};

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_COPY_FEED_H_
