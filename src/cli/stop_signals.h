#ifndef STOCKADE_CLI_STOP_SIGNALS_H_
#define STOCKADE_CLI_STOP_SIGNALS_H_

#include <functional>
#include <initializer_list>

#include "base/event_loop.h"
#include "base/fd.h"

namespace stockade {

// Blocks the signals, and gives a signalfd for them.
Fd TakeOverSignals(std::initializer_list<int> numbers);

// Turns the first SIGINT or SIGTERM into a callback. A second one ends the process at once, for the
// user whose output is stuck. Make it before any thread starts, so that all block the signals.
class StopSignals {
 public:
  // With `holds_terminal`, SIGHUP and SIGQUIT count too, so that its modes can be put back.
  StopSignals(EventLoop& loop, std::function<void()> on_stop, bool holds_terminal = false);

  // 128 and the signal's number, as a shell reports it; 0 until one has come.
  int exit_code() const { return exit_code_; }

 private:
  void Await();

  Fd signals_;
  Watch watch_;
  std::function<void()> on_stop_;
  int exit_code_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_STOP_SIGNALS_H_
