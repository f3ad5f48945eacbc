#include "cli/stop_signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

namespace stockade {

Fd TakeOverSignals(std::initializer_list<int> numbers) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : numbers) sigaddset(&signals, number);
  Fd fd(signalfd(-1, &signals, SFD_CLOEXEC));
  if (!fd.valid()) throw std::system_error(errno, std::generic_category(), "signalfd");
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return fd;
}

StopSignals::StopSignals(EventLoop& loop, std::function<void()> on_stop, bool holds_terminal)
    : signals_(holds_terminal ? TakeOverSignals({SIGINT, SIGTERM, SIGHUP, SIGQUIT})
                              : TakeOverSignals({SIGINT, SIGTERM})),
      watch_(loop, signals_.get()),
      on_stop_(std::move(on_stop)) {
  Await();
}

void StopSignals::Await() {
  watch_.WhenReadable([this] {
    signalfd_siginfo signal{};
    const bool came = read(signals_.get(), &signal, sizeof signal) > 0;
    Await();
    if (!came) return;
    if (exit_code_ != 0) _exit(exit_code_);
    exit_code_ = 128 + static_cast<int>(signal.ssi_signo);
    on_stop_();
  });
}

}  // namespace stockade
