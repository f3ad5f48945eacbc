#include "cli/raw_terminal.h"

#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "cli/stop_signals.h"

namespace stockade {

bool RawTerminal::IsAvailable() {
  if (isatty(STDIN_FILENO) != 1 || isatty(STDOUT_FILENO) != 1 || isatty(STDERR_FILENO) != 1) {
    return false;
  }
  // A terminal that is not our controlling one has no jobs.
  const pid_t foreground = tcgetpgrp(STDIN_FILENO);
  return foreground < 0 || foreground == getpgrp();
}

Json RawTerminal::Size() {
  winsize size{};
  const bool known = ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return Json::Object{{"rows", known ? size.ws_row : 24}, {"columns", known ? size.ws_col : 80}};
}

RawTerminal::RawTerminal(EventLoop& loop, std::function<void()> on_resize)
    : signals_(TakeOverSignals({SIGWINCH})),
      watch_(loop, signals_.get()),
      on_resize_(std::move(on_resize)) {
  AwaitResize();
}

Status RawTerminal::Enter() {
  termios modes{};
  if (tcgetattr(STDIN_FILENO, &modes) == 0) {
    saved_ = modes;
    cfmakeraw(&modes);
    if (tcsetattr(STDIN_FILENO, TCSANOW, &modes) == 0) return {};
  }
  return ErrnoFailure(ErrorCode::kInternal, "cannot set up the terminal");
}

void RawTerminal::Restore() {
  if (!saved_) return;
  // What was meant for the guest, or answers its queries, must not reach the user's shell.
  tcflush(STDIN_FILENO, TCIFLUSH);
  tcsetattr(STDIN_FILENO, TCSANOW, &*saved_);
  saved_.reset();
}

void RawTerminal::AwaitResize() {
  watch_.WhenReadable([this] {
    signalfd_siginfo signal{};
    const bool came = read(signals_.get(), &signal, sizeof signal) > 0;
    AwaitResize();
    if (came) on_resize_();
  });
}

}  // namespace stockade
