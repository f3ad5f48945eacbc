// Keeps a guest's copies of its mounts up to date: before a run or a process starts, it sends what
// has changed on the host. It reads as a WASM guest would, so the same rules keep the log, secrets
// and all beyond a link from it. The way back is the gate's: see src/agent/reconciler.h.
#ifndef STOCKADE_TIERS_LINUX_COPY_FEED_H_
#define STOCKADE_TIERS_LINUX_COPY_FEED_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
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
  // Before the gate serves it. What the agent writes back is not sent to it again.
  Status OnWriteBack(const Message& request);
  // Whether the agent has been writing back until a moment ago.
  bool Saving() const;

 private:
  struct Known {
    FileStat stat;
    uint64_t round = 0;  // The last that saw it.
  };
  struct Change {
    FileRequest request;  // For a handle, with the path that was opened.
    bool was_current = false;
  };

  void AskForRound();
  void Await(uint32_t step);
  Task<Status> Update();
  Task<Status> Visit(GuestPath path);
  Task<Status> SendFile(GuestPath path, CopyEntry entry, uint64_t size);
  Task<Status> Add(CopyEntry entry);
  FileReply Look(const GuestPath& path);
  void NoteWritten(const Message& reply);
  void FinishSoon(Status status);

  EventLoop& loop_;
  std::shared_ptr<const MountTable> table_;
  Cell& agent_;
  HostMounts host_;
  std::function<void(const Status&)> on_first_;

  std::map<std::string, Known> known_;  // The host's files, as the agent has them.
  uint64_t round_ = 0;
  uint64_t visited_ = 0;
  std::string batch_;
  bool updating_ = false;
  std::optional<uint32_t> awaited_;
  std::deque<Message> held_;  // All come from the owner.
  Change change_;
  Instant changed_at_;
  Timer timer_;
  TaskSet tasks_;
};

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_COPY_FEED_H_
