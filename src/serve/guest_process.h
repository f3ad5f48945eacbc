// A background process of a sandbox, for tasks. All that it tells comes from behind the wall.
#ifndef STOCKADE_SERVE_GUEST_PROCESS_H_
#define STOCKADE_SERVE_GUEST_PROCESS_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/task.h"
#include "sandbox/sandbox.h"

namespace stockade {

// Destroying it kills the process, unless Wait has seen it end.
class GuestProcess {
 public:
  struct Output {
    bool is_error = false;
    std::string bytes;  // Empty at the end.
  };

  // `request` has the fields of `start` in docs/protocols.md. The process waits for its reader.
  static Task<Result<std::shared_ptr<GuestProcess>>> Start(Sandbox& sandbox, Json request);

  // Use Start.
  explicit GuestProcess(Sandbox& sandbox) : sandbox_(sandbox) {}
  GuestProcess(const GuestProcess&) = delete;
  GuestProcess& operator=(const GuestProcess&) = delete;
  ~GuestProcess();

  // Cancelling it loses a piece.
  Task<Result<Output>> Read();
  Task<Status> Write(std::string_view bytes, bool end);
  Task<Result<int64_t>> Wait();
  Task<Status> Resize(int64_t rows, int64_t columns);
  // To its whole group.
  void Signal(int number);

  int64_t number() const { return number_; }              // In the audit log.
  int64_t pid() const { return pid_; }                    // 0 if its program could not be run.
  int64_t fatal_signal() const { return fatal_signal_; }  // After Wait; 0 if it exited.

 private:
  Task<Result<Packet>> Ask(const char* action, Json head, std::string body);

  Sandbox& sandbox_;
  std::weak_ptr<const void> alive_ = sandbox_.lifetime();
  int64_t number_ = 0;
  int64_t pid_ = 0;
  int64_t fatal_signal_ = 0;
  bool ended_ = false;
};

}  // namespace stockade

#endif  // STOCKADE_SERVE_GUEST_PROCESS_H_
