#include "cli/input_relay.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace stockade {
namespace {

constexpr size_t kChunkSize = size_t{64} << 10U;
constexpr size_t kMaxUntaken = size_t{256} << 10U;

// Others share the descriptor, so it is left blocking or not, as it was.
Result<std::string> ReadChunk() {
  std::string bytes(kChunkSize, '\0');
  for (;;) {
    const ssize_t count = read(STDIN_FILENO, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.resize(static_cast<size_t>(count));
      return bytes;
    }
    // nohup leaves a descriptor that cannot be read.
    if (errno == EBADF) return std::string();
    if (errno != EAGAIN && errno != EINTR) {
      return ErrnoFailure(ErrorCode::kInvalid, "cannot read standard input");
    }
    pollfd readable{.fd = STDIN_FILENO, .events = POLLIN};
    poll(&readable, 1, -1);
  }
}

}  // namespace

InputRelay::InputRelay(EventLoop& loop, Sink sink, std::function<void(Failure)> on_failure)
    : reading_(loop), sink_(std::move(sink)), on_failure_(std::move(on_failure)) {}

void InputRelay::ReadMore() {
  if (stopped_ || !reading_.idle() || untaken_ >= kMaxUntaken) return;
  reading_.Start([] { return ReadChunk(); },
                 [this](Result<std::string> bytes) { OnRead(std::move(bytes)); });
}

void InputRelay::OnRead(Result<std::string> bytes) {
  if (stopped_) return;
  stopped_ = !bytes.ok() || bytes->empty();
  if (!bytes.ok()) return on_failure_(bytes.failure());
  const size_t size = bytes->size();
  untaken_ += size;
  sink_(*std::move(bytes), [this, size](bool ok) {
    untaken_ -= size;
    stopped_ = stopped_ || !ok;  // The command has closed its input, as `head` does.
    ReadMore();
  });
  ReadMore();
}

}  // namespace stockade
