#include "cli/console.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/text.h"

namespace stockade {
namespace {

// Gives an errno, or 0. Whoever started us may have left the descriptor non-blocking.
int WritePatiently(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = fd, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

}  // namespace

Console::Console(EventLoop& loop, std::function<void()> on_progress)
    : background_(loop),
      on_progress_(std::move(on_progress)),
      streams_{{{.fd = STDOUT_FILENO, .terminal = isatty(STDOUT_FILENO) == 1},
                {.fd = STDERR_FILENO, .terminal = isatty(STDERR_FILENO) == 1}}} {}

void Console::Relay(OutputStream stream, std::string_view bytes) {
  Stream& target = streams_.at(static_cast<size_t>(stream));
  Show(target, target.terminal ? target.filter.Add(bytes) : std::string(bytes));
}

void Console::EndRelay() {
  for (Stream& stream : streams_) Show(stream, stream.filter.Finish());
}

void Console::JsonLine(int fd, std::string json) {
  const bool terminal = isatty(fd) == 1;
  if (terminal) {
    ShowStatus("");
    json = EscapeJson(json);
  }
  json += '\n';
  Write(fd, std::move(json));
}

void Console::Note(std::string_view message) {
  auto& [out, err] = streams_;
  ShowStatus("");
  const bool in_line = err.in_line || (err.terminal && out.terminal && out.in_line);
  Show(err, Concat(in_line ? "\n" : "", "stockade: ", EscapeForTerminal(message), '\n'));
  out.in_line = false;
}

void Console::ShowStatus(std::string_view line) {
  if (!shows_status() || (line.empty() && !status_shown_)) return;
  status_shown_ = !line.empty();
  Write(STDERR_FILENO, Concat("\r", line, "\x1b[K"));
}

void Console::Interject(std::function<int()> work, std::function<void(int)> done) {
  items_.push_back({.work = std::move(work), .done = std::move(done)});
  StartNext();
}

void Console::Show(Stream& stream, std::string bytes) {
  if (bytes.empty()) return;
  stream.in_line = bytes.back() != '\n';
  Write(stream.fd, std::move(bytes));
}

void Console::Write(int fd, std::string bytes) {
  backlog_ += bytes.size();
  if (!items_.empty() && items_.back().fd == fd) {
    items_.back().bytes += bytes;
  } else {
    items_.push_back({.fd = fd, .bytes = std::move(bytes)});
  }
  StartNext();
}

void Console::StartNext() {
  if (!background_.idle() || items_.empty()) return;
  Item item = std::move(items_.front());
  items_.pop_front();
  if (!item.work) {
    item.done = [this, fd = item.fd, size = item.bytes.size()](int error) {
      backlog_ -= size;
      if (error_ == 0 && fd != STDERR_FILENO) error_ = error;
    };
    // After a failure only stderr goes on: a gap in the middle is worse than an early end.
    const bool skipped = error_ != 0 && item.fd != STDERR_FILENO;
    item.work = [skipped, fd = item.fd, bytes = std::move(item.bytes)] {
      return skipped ? 0 : WritePatiently(fd, bytes);
    };
  }
  background_.Start(std::move(item.work), [this, done = std::move(item.done)](int result) {
    done(result);
    StartNext();
    on_progress_();
  });
}

}  // namespace stockade
