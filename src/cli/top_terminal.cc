#include "cli/top_terminal.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "base/text.h"
#include "cli/stop_signals.h"
#include "cli/top_table.h"

namespace stockade::top {
namespace {

// The other screen and no cursor. No wrapping either, so a misjudged width spoils no other line.
constexpr const char* kEnterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr const char* kLeaveScreen = "\x1b[m\x1b[?7h\x1b[?25h\x1b[?1049l";
constexpr std::array kLookCodes = {"", "\x1b[1m", "\x1b[2m", "\x1b[7m"};

std::string Frame(std::vector<Line> lines, size_t rows, size_t columns) {
  lines.resize(rows);
  std::string frame;
  for (size_t row = 0; row < rows; ++row) {
    const auto& [text, look] = lines[row];
    frame += Concat("\x1b[", row + 1, "H\x1b[K", kLookCodes.at(static_cast<size_t>(look)));
    // A bar is laid down first, since only the terminal knows where its text ends.
    if (look == Look::kBar) frame += Concat(std::string(columns, ' '), '\r');
    frame += Concat(Clip(text, columns), "\x1b[m");
  }
  return frame;
}

// Returns when the process is continued. With no shell to do that, the kernel does not stop it.
int StopProcess() {
  sigset_t stop;
  sigemptyset(&stop);
  sigaddset(&stop, SIGTSTP);
  pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
  (void)raise(SIGTSTP);
  return pthread_sigmask(SIG_BLOCK, &stop, nullptr);
}

}  // namespace

Terminal::Terminal(EventLoop& loop, Painter paint, std::function<void(Key)> on_key)
    : loop_(loop),
      paint_(std::move(paint)),
      on_key_(std::move(on_key)),
      signals_(
          TakeOverSignals({SIGHUP, SIGINT, SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM,
                           SIGTERM, SIGXCPU, SIGXFSZ, SIGVTALRM, SIGPROF, SIGIO, SIGPWR, SIGTSTP})),
      signal_watch_(loop, signals_.get()),
      modes_(loop, [this] { Redraw(); }),
      console_(loop, [this] { Advance(); }),
      input_(
          loop,
          [this](const std::string& bytes, const auto& taken) {
            OnInput(bytes);
            taken(true);
          },
          [this](const Failure& /*why*/) { OnInput(""); }) {}

Result<int> Terminal::Run() {
  AwaitSignal();
  loop_.Post([this] {
    Enter();
    input_.Start();
  });
  loop_.Run();
  return *outcome_;
}

void Terminal::Quit(Result<int> outcome) {
  if (outcome_) return;
  outcome_ = std::move(outcome);
  input_.Stop();
  Leave();
  Advance();
}

void Terminal::Redraw() {
  outdated_ = true;
  Advance();
}

void Terminal::Enter() {
  if (outcome_) return;
  if (const Status raw = modes_.Enter(); !raw.ok()) return Quit(raw.failure());
  entered_ = true;
  console_.Draw(kEnterScreen);
  Redraw();
}

void Terminal::Leave() {
  if (std::exchange(entered_, false)) console_.Draw(kLeaveScreen);
  modes_.Restore();
}

void Terminal::Suspend() {
  if (!entered_) return;
  Leave();
  console_.Interject(StopProcess, [this](int /*error*/) { Enter(); });
}

void Terminal::Advance() {
  if (!console_.idle()) return;
  if (outcome_) return loop_.Stop();
  if (!entered_ || !std::exchange(outdated_, false)) return;
  const Json size = RawTerminal::Size();
  const auto rows = static_cast<size_t>(std::max<int64_t>(size["rows"].IntegerOr(0), 1));
  const auto columns = static_cast<size_t>(size["columns"].IntegerOr(0));
  console_.Draw(Frame(paint_(rows, columns), rows, columns));
}

void Terminal::OnInput(std::string_view bytes) {
  if (bytes.empty()) return Quit(128 + SIGHUP);
  bool has_asked = false;
  for (const char byte : bytes) {
    const std::optional<Key> key = keys_.Add(byte);
    if (!key) continue;
    if (key == Key::kQuit) return Quit(0);
    // For the whole job, as the terminal would.
    if (key == Key::kSuspend) return (void)kill(0, SIGTSTP);
    // What comes in one piece with the `k`, as pasted text does, was not typed as an answer.
    on_key_(has_asked && key == Key::kYes ? Key::kOther : *key);
    has_asked = has_asked || key == Key::kKill;
  }
  Redraw();
}

void Terminal::AwaitSignal() {
  signal_watch_.WhenReadable([this] {
    signalfd_siginfo signal{};
    const bool came = read(signals_.get(), &signal, sizeof signal) > 0;
    AwaitSignal();
    if (!came) return;
    if (signal.ssi_signo == SIGTSTP) return Suspend();
    if (outcome_) return loop_.Stop();  // A second one does not wait for a terminal that is stuck.
    Quit(128 + static_cast<int>(signal.ssi_signo));
  });
}

}  // namespace stockade::top
