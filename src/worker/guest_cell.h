// One sandbox inside the worker: its files, and an interpreter for each language that it has run.
#ifndef STOCKADE_WORKER_GUEST_CELL_H_
#define STOCKADE_WORKER_GUEST_CELL_H_

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "wire/message.h"
#include "wire/mount_points.h"
#include "worker/engine.h"
#include "worker/fs/library.h"
#include "worker/fs/vfs.h"
#include "worker/interpreter.h"
#include "worker/link.h"
#include "worker/mailbox.h"
#include "worker/run_host.h"
#include "worker/threads.h"
#include "worker/ticker.h"

namespace stockade::worker {

// The same for all cells, and fixed before the first is made.
struct Commons {
  const Engine& engine;
  Library library;
  Link& link;
  Threads& threads;
  Ticker& ticker;
  const WrittenPages& pages;
  InstancePool& instances;
  uint64_t memory = 0;
  uint64_t disk = 0;
  double cpus = 1;
  std::vector<MountPoint> mounts;
  std::optional<Message> setup;
};

// The supervisor starts a run only after the last one's Ended, so one thread at a time runs here.
class GuestCell : public std::enable_shared_from_this<GuestCell> {
 public:
  GuestCell(const Commons& commons, StreamId stream);
  // Tells the supervisor that the cell's place is free.
  ~GuestCell();

  // For the thread that reads the channel.
  Status OnMessage(Message message);
  Mailbox& mailbox() { return mailbox_; }

  // Copies the parent's files and interpreters into this new cell, and then sends Ended.
  void Become(GuestCell& parent);

 private:
  Status CopyFrom(GuestCell& parent);
  void Run(Message start);
  Result<Interpreter::Outcome> RunInterpreter(const std::string& language);
  void ReportChanges();

  const Commons& commons_;
  StreamId stream_;
  Mailbox mailbox_;
  RunHost host_;
  Vfs files_;
  Message start_;      // Waits for its Run.
  std::mutex in_use_;  // Guards the interpreters, since the supervisor may give a fork up.
  std::map<std::string, std::unique_ptr<Interpreter>> interpreters_;
};

}  // namespace stockade::worker

#endif  // STOCKADE_WORKER_GUEST_CELL_H_
