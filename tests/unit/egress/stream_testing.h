// Streams in memory, and a way to run one task.
#ifndef STOCKADE_TESTS_UNIT_EGRESS_STREAM_TESTING_H_
#define STOCKADE_TESTS_UNIT_EGRESS_STREAM_TESTING_H_

#include <memory>
#include <string>
#include <utility>

#include "base/waiting.h"
#include "egress/stream.h"

namespace stockade {

// Runs the loop until the task ends, and no further.
template <typename T>
T Await(EventLoop& loop, Task<T> task) {
  task.Start([&loop] { loop.Stop(); });
  if (!task.done()) loop.Run();
  return std::move(task.value());
}

class MemoryStream : public Stream {
 public:
  struct Pipe {
    explicit Pipe(EventLoop& loop) : readable(loop), writable(loop) {}
    std::string bytes;
    bool finished = false;
    bool abandoned = false;  // One of its ends is gone.
    Signal readable;
    Signal writable;
  };

  MemoryStream(std::shared_ptr<Pipe> in, std::shared_ptr<Pipe> out, size_t piece)
      : in_(std::move(in)), out_(std::move(out)), piece_(piece) {}
  ~MemoryStream() override {
    in_->abandoned = out_->abandoned = true;
    in_->writable.Notify();
    out_->readable.Notify();
  }

  Task<Result<std::string>> Read() override {
    while (in_->bytes.empty() && !in_->finished) {
      if (in_->abandoned) co_return Failure{ErrorCode::kNetwork, "the connection was reset"};
      co_await in_->readable.Wait();
    }
    std::string bytes = in_->bytes.substr(0, piece_);
    in_->bytes.erase(0, piece_);
    in_->writable.Notify();
    co_return bytes;
  }

  Task<Status> Write(std::string_view bytes) override {
    while (out_->bytes.size() > kMaxRead && !out_->abandoned) co_await out_->writable.Wait();
    if (out_->abandoned) co_return Failure{ErrorCode::kNetwork, "the connection was reset"};
    out_->bytes += bytes;
    out_->readable.Notify();
    co_return Status();
  }

  Task<Status> Finish() override {
    out_->finished = true;
    out_->readable.Notify();
    co_return Status();
  }

 private:
  std::shared_ptr<Pipe> in_;
  std::shared_ptr<Pipe> out_;
  size_t piece_;
};

// Two connected streams. A read gives at most `piece` bytes.
inline std::pair<std::unique_ptr<Stream>, std::unique_ptr<Stream>> MakeStreamPair(
    EventLoop& loop, size_t piece = Stream::kMaxRead) {
  const auto there = std::make_shared<MemoryStream::Pipe>(loop);
  const auto back = std::make_shared<MemoryStream::Pipe>(loop);
  return {std::make_unique<MemoryStream>(back, there, piece),
          std::make_unique<MemoryStream>(there, back, piece)};
}

// All that comes before the end. A failure is added to it, as "[MESSAGE]".
inline Task<std::string> ReadToEnd(Stream& stream) {
  std::string all;
  while (true) {
    const Result<std::string> bytes = co_await stream.Read();
    if (!bytes.ok()) co_return all + "[" + bytes.failure().message + "]";
    if (bytes->empty()) co_return all;
    all += *bytes;
  }
}

}  // namespace stockade

#endif  // STOCKADE_TESTS_UNIT_EGRESS_STREAM_TESTING_H_
