// A stream socket on the event loop, whose writes never block.
#ifndef STOCKADE_BASE_CONNECTION_H_
#define STOCKADE_BASE_CONNECTION_H_

#include <cstddef>
#include <deque>
#include <functional>
#include <string>
#include <string_view>

#include "base/event_loop.h"
#include "base/fd.h"

namespace stockade {

class Connection {
 public:
  // `on_data` gets what arrives and, last, an empty view for the end. It may destroy this object.
  Connection(EventLoop& loop, Fd socket, std::function<void(std::string_view)> on_data);

  // Once the peer has gone, bytes are dropped: the reading side reports the end.
  void Write(std::string bytes);
  size_t unwritten() const { return unwritten_; }

 private:
  void Read();
  void Flush();

  Fd socket_;
  Watch watch_;
  std::function<void(std::string_view)> on_data_;
  std::deque<std::string> queue_;
  size_t written_of_first_ = 0;
  size_t unwritten_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_BASE_CONNECTION_H_
