#include "agent/conduit.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <utility>

namespace stockade::agent {
namespace {

constexpr size_t kMostInASocket = size_t{1} << 20U;

}  // namespace

Result<Pipe> Pipe::Make() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    return ErrnoFailure(ErrorCode::kInternal, "cannot make a pipe");
  }
  return Pipe{Fd(ends[0]), Fd(ends[1])};
}

Conduit::Conduit(EventLoop& loop, Fd fd, OnData on_data)
    : fd_(std::move(fd)), watch_(loop, fd_.get()), on_data_(std::move(on_data)) {
  fcntl(fd_.get(), F_SETFL, O_NONBLOCK);
  Await();
}

void Conduit::Await() {
  if (!on_data_ || paused_ || std::exchange(awaiting_, true)) return;
  watch_.WhenReadable([this] {
    awaiting_ = false;
    const std::weak_ptr alive = alive_;
    if (!paused_) Read();
    if (!alive.expired()) Await();
  });
}

size_t Conduit::Read() {
  if (!on_data_) return 0;
  std::array<char, size_t{64} << 10U> buffer;  // NOLINT(*-member-init): only what is read is used.
  const ssize_t count = read(fd_.get(), buffer.data(), buffer.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
  const size_t size = count > 0 ? static_cast<size_t>(count) : 0;
  const std::weak_ptr alive = alive_;
  const OnData on_data = size > 0 ? on_data_ : std::exchange(on_data_, nullptr);
  on_data({buffer.data(), size});
  return alive.expired() ? 0 : size;
}

std::function<void()> Conduit::Pause() {
  paused_ = true;
  return [this, alive = std::weak_ptr(alive_)] {
    if (alive.expired()) return;
    paused_ = false;
    Await();
  };
}

void Conduit::Drain() {
  const int pipe_size = fcntl(fd_.get(), F_GETPIPE_SZ);
  const size_t most = pipe_size > 0 ? static_cast<size_t>(pipe_size) : kMostInASocket;
  for (size_t total = 0; total <= most;) {
    const size_t size = Read();
    if (size == 0) return;
    total += size;
  }
}

void Conduit::Write(std::string bytes, OnWritten done) {
  unwritten_ += bytes.size();
  queue_.push_back({std::move(bytes), std::move(done)});
  if (queue_.size() == 1) Flush();
}

void Conduit::Flush() {
  std::deque<std::pair<OnWritten, bool>> finished;
  while (!queue_.empty()) {
    Piece& piece = queue_.front();
    const auto rest = std::string_view(piece.bytes).substr(piece.written);
    const ssize_t count = rest.empty() ? 0 : write(fd_.get(), rest.data(), rest.size());
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
      watch_.WhenWritable([this] { Flush(); });
      break;
    }
    const size_t gone = count < 0 ? rest.size() : static_cast<size_t>(count);
    piece.written += gone;
    unwritten_ -= gone;
    if (gone < rest.size()) continue;
    if (piece.done) finished.emplace_back(std::move(piece.done), count >= 0);
    queue_.pop_front();
  }
  for (const auto& [done, written] : finished) done(written);
}

}  // namespace stockade::agent
