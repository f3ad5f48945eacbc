// The whole terminal, for as long as `stockade top` shows its view. It is put back as it was before
// the process ends or stops.
#ifndef STOCKADE_CLI_TOP_TERMINAL_H_
#define STOCKADE_CLI_TOP_TERMINAL_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/event_loop.h"
#include "base/fd.h"
#include "base/result.h"
#include "cli/console.h"
#include "cli/input_relay.h"
#include "cli/raw_terminal.h"
#include "cli/top_keys.h"

namespace stockade::top {

enum class Look : uint8_t { kPlain, kBold, kFaint, kBar };

struct Line {
  std::string text;  // Without control characters. It is cut to the window's width.
  Look look = Look::kPlain;
};

class Terminal {
 public:
  // Gives a line for each row at most.
  using Painter = std::function<std::vector<Line>(size_t rows, size_t columns)>;

  // `on_key` gets the keys other than those that quit and suspend.
  Terminal(EventLoop& loop, Painter paint, std::function<void(Key)> on_key);

  // Runs the loop until a key, a signal or Quit ends it, and gives the exit code.
  Result<int> Run();
  void Quit(Result<int> outcome);
  // Paints anew, as soon as the terminal has taken the last frame.
  void Redraw();

 private:
  void Enter();
  void Leave();
  void Suspend();
  void Advance();
  void OnInput(std::string_view bytes);
  void AwaitSignal();

  EventLoop& loop_;
  Painter paint_;
  std::function<void(Key)> on_key_;
  Fd signals_;
  Watch signal_watch_;
  RawTerminal modes_;
  Console console_;
  InputRelay input_;
  KeyReader keys_;
  std::optional<Result<int>> outcome_;
  bool entered_ = false;
  bool outdated_ = false;
};

}  // namespace stockade::top

#endif  // STOCKADE_CLI_TOP_TERMINAL_H_
