// The user's terminal, lent to an interactive guest.
#ifndef STOCKADE_CLI_RAW_TERMINAL_H_
#define STOCKADE_CLI_RAW_TERMINAL_H_

#include <termios.h>

#include <functional>
#include <optional>

#include "base/event_loop.h"
#include "base/fd.h"
#include "base/json.h"

namespace stockade {

class RawTerminal {
 public:
  // Whether all three standard streams are a terminal, of which we are not a background job.
  static bool IsAvailable();
  // {"rows", "columns"}.
  static Json Size();

  // Make it before any thread starts, so that all block SIGWINCH.
  RawTerminal(EventLoop& loop, std::function<void()> on_resize);
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal() { Restore(); }

  // From now on keys arrive as they are typed, Ctrl-C among them.
  Status Enter();
  void Restore();

 private:
  void AwaitResize();

  Fd signals_;
  Watch watch_;
  std::function<void()> on_resize_;
  std::optional<termios> saved_;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_RAW_TERMINAL_H_
