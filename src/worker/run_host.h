// All that a running guest reaches outside its own memory and files. Used on the guest's thread.
#ifndef STOCKADE_WORKER_RUN_HOST_H_
#define STOCKADE_WORKER_RUN_HOST_H_

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "wire/file_protocol.h"
#include "worker/call_counts.h"
#include "worker/fs/wasi.h"
#include "worker/link.h"
#include "worker/mailbox.h"

namespace stockade::worker {

class RunHost final : public WasiHost, public FileSystem {
 public:
  RunHost(Link& link, StreamId stream, Mailbox& mailbox, double cpus)
      : link_(link), stream_(stream), mailbox_(mailbox), cpus_(cpus) {}

  void Begin(std::string input, Duration cpu_allowed);
  // Gives the CPU time that the run used.
  Duration End();

  CallCounts& counts() { return counts_; }
  // The figures since the sandbox began, encoded.
  std::string Sample() const;

  void Send(const Message& message);
  // Waits for a message, and keeps it for Take. Null if none came.
  const Message* Receive(Duration limit);
  std::optional<Message> Take();
  // Called every few milliseconds while the guest computes.
  Mailbox::Order CheckIn();
  Mailbox::Order order() { return mailbox_.order(); }

  void WriteOutput(int descriptor, std::string_view bytes) override;
  size_t ReadInput(std::span<char> buffer) override;
  bool Sleep(Duration duration) override;
  // Asks the supervisor.
  FileReply Handle(const FileRequest& request) override;

 private:
  void SampleIfDue();
  void FlushOutput();
  void SendWhenThereIsRoom(const Message& message);

  Link& link_;
  StreamId stream_;
  Mailbox& mailbox_;
  double cpus_;

  std::string input_;
  size_t input_read_ = 0;
  Message output_;  // Not yet sent. It goes before any wait or other message, and at each CheckIn.
  std::optional<Message> received_;
  uint32_t file_requests_ = 0;
  Duration cpu_at_start_{};
  Duration cpu_at_check_{};
  std::optional<Duration> cpu_allowed_;  // Empty once the overrun is reported.
  CallCounts counts_;
  Duration cpu_{};  // Of all runs, up to the last check.
  Instant sampled_;
};

}  // namespace stockade::worker

#endif  // STOCKADE_WORKER_RUN_HOST_H_
