// A two-way stream of bytes: a socket, a guest's connection in the channel, or TLS over either.
#ifndef STOCKADE_EGRESS_STREAM_H_
#define STOCKADE_EGRESS_STREAM_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/task.h"

namespace stockade {

// One task may read while another writes. Failures are kNetwork. Destroying it closes it: in good
// order after Finish, and otherwise so that the peer sees a failure and no clean end.
class Stream {
 public:
  static constexpr size_t kMaxRead = 256 << 10;

  virtual ~Stream() = default;

  // What has arrived, at most kMaxRead; empty at the end. Cancelling it loses no bytes. It gives
  // other work a turn now and then, however fast the peer sends.
  virtual Task<Result<std::string>> Read() = 0;
  // Ends once little enough is buffered, so a slow peer holds the writer back. The bytes must last
  // until then. If it is cancelled, the stream is fit only to be closed.
  virtual Task<Status> Write(std::string_view bytes) = 0;
  // Closes this side's direction, after all that was written.
  virtual Task<Status> Finish() = 0;
};

}  // namespace stockade

#endif  // STOCKADE_EGRESS_STREAM_H_
