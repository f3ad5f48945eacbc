// A sandbox's files, as the supervisor sees them: it serves host mounts to the guest and to the
// owner, and passes the owner's other requests behind the wall.
#ifndef STOCKADE_SANDBOX_FILE_SERVICE_H_
#define STOCKADE_SANDBOX_FILE_SERVICE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "base/event_loop.h"
#include "base/result.h"
#include "gate/gate.h"
#include "gate/recorder.h"
#include "sandbox/host_mounts.h"
#include "sandbox/seat.h"
#include "wire/file_protocol.h"

namespace stockade {

class Run;
struct RunReport;

class FileService {
 public:
  // Comes from the event loop. A file's own errors are in the reply.
  using Done = std::function<void(Result<FileReply>)>;

  FileService(EventLoop& loop, Gate& gate, Recorder& recorder,
              std::shared_ptr<const MountTable> mounts, uint64_t quota);

  // `run` is null between runs, when the guest is served only if `anytime`, as one with background
  // processes is.
  Status ServeGuest(const Message& message, Run* run, bool anytime, Cell& cell);
  // For a move: only what is already open, so that buffers can be flushed.
  Status ServeOpenFiles(const Message& message, Cell& cell);
  void ServeOwner(FileRequest request, Seat& seat, Done done);

  Status InheritHandles(FileService& parent) { return mounts_.InheritHandles(parent.mounts_); }

  // The cell is gone, so every handle is void. After a move the files are still there, and the
  // owner's handles are kept, to be opened again when they are next used.
  void Forget(bool moved);
  // The request that does so, if `request` needs it first; Rebind takes its reply's handle.
  std::optional<FileRequest> Reopening(const FileRequest& request) const;
  void Rebind(uint64_t handle, uint64_t reopened);

 private:
  struct OwnerHandle {
    bool on_host = false;
    uint64_t handle = 0;  // 0 until it is opened again.
    GuestPath path;
    uint32_t flags = 0;
  };

  void Relist(const FileRequest& done, RunReport& report);
  bool RecordChange(const HostChange& change);
  void RecordDenial(const FileDenial& refused);
  void Require(const Status& status);
  void Answer(Done done, OwnerHandle opened, Result<FileReply> reply);

  EventLoop& loop_;
  Gate& gate_;
  Recorder& recorder_;
  HostMounts mounts_;

  // While a request is served: whose it is (null for the owner's), and whether the log took it.
  Run* asking_ = nullptr;
  Status recorded_;
  uint32_t last_run_ = 0;

  std::map<uint64_t, OwnerHandle> handles_;
  uint64_t last_handle_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_FILE_SERVICE_H_
