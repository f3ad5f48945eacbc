// All that a running command shows: in order, without blocking the event loop, and with nothing of
// a guest's able to drive a terminal.
#ifndef STOCKADE_CLI_CONSOLE_H_
#define STOCKADE_CLI_CONSOLE_H_

#include <array>
#include <cstddef>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "base/event_loop.h"
#include "cli/background.h"
#include "cli/terminal_filter.h"
#include "sandbox/owner.h"

namespace stockade {

class Console {
 public:
  // `on_progress` comes whenever something has been written, or has failed to be.
  Console(EventLoop& loop, std::function<void()> on_progress);

  // A guest's bytes: unchanged, except on a terminal.
  void Relay(OutputStream stream, std::string_view bytes);
  // Shows what Relay has held back, once nothing more will come.
  void EndRelay();
  // To stdout as it is, for what has been through a ScreenFilter.
  void Draw(std::string bytes) { Show(streams_[0], std::move(bytes)); }
  void JsonLine(int fd, std::string json);
  // "stockade: MESSAGE" on stderr, as one line of its own.
  void Note(std::string_view message);
  // Replaces the status line, if stderr is a terminal. Other output erases it.
  void ShowStatus(std::string_view line);
  // Has the terminal to itself until `work` returns: what is written meanwhile waits.
  void Interject(std::function<int()> work, std::function<void(int)> done);

  bool shows_status() const { return streams_[1].terminal; }
  bool idle() const { return background_.idle(); }
  size_t backlog() const { return backlog_; }
  // The errno of the first write that failed, other than to stderr; or 0.
  int error() const { return error_; }

 private:
  struct Stream {
    int fd = -1;
    bool terminal = false;
    bool in_line = false;
    TerminalFilter filter;
  };
  struct Item {
    int fd = -1;
    std::string bytes;
    std::function<int()> work;  // In place of the bytes.
    std::function<void(int)> done;
  };

  void Show(Stream& stream, std::string bytes);
  void Write(int fd, std::string bytes);
  void StartNext();

  Background background_;
  std::function<void()> on_progress_;
  std::array<Stream, 2> streams_;
  std::deque<Item> items_;
  size_t backlog_ = 0;
  bool status_shown_ = false;
  int error_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_CONSOLE_H_
