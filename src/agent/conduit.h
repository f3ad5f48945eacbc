// A pipe, a socket or a terminal on the event loop. Unlike a Connection it can stop reading, can be
// emptied at once, and says when a write is done.
#ifndef STOCKADE_AGENT_CONDUIT_H_
#define STOCKADE_AGENT_CONDUIT_H_

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/event_loop.h"
#include "base/fd.h"

namespace stockade::agent {

struct Pipe {
  static Result<Pipe> Make();
  Fd reader;
  Fd writer;
};

// Any callback may destroy the Conduit.
class Conduit {
 public:
  // Gets what arrives and, last, an empty view for the end. Without one, nothing is read.
  using OnData = std::function<void(std::string_view)>;
  using OnWritten = std::function<void(bool written)>;

  Conduit(EventLoop& loop, Fd fd, OnData on_data);

  int fd() const { return fd_.get(); }

  // Stops reading until the result is called, which is harmless once this object has gone.
  std::function<void()> Pause();
  // Reads what is there now, paused or not. A writer that never stops cannot keep it going.
  void Drain();

  void Write(std::string bytes, OnWritten done = nullptr);
  size_t unwritten() const { return unwritten_; }

 private:
  struct Piece {
    std::string bytes;
    OnWritten done;
    size_t written = 0;
  };

  void Await();
  // Gives 0 if there is nothing more for now, or this object has gone.
  size_t Read();
  void Flush();

  Fd fd_;
  Watch watch_;
  OnData on_data_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  bool awaiting_ = false;
  bool paused_ = false;
  std::deque<Piece> queue_;
  size_t unwritten_ = 0;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_CONDUIT_H_
