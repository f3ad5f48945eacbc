#include "agent/process.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <termios.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "agent/write_back.h"
#include "base/text.h"

namespace stockade::agent {
namespace {

constexpr size_t kMaxChunk = size_t{256} << 10U;
constexpr size_t kMaxChunks = 16'384;  // Streams that take turns make one each time.

Failure InputClosed() { return {ErrorCode::kInvalid, "the process's input is closed"}; }

}  // namespace

void Answer(Uplink& uplink, uint32_t request, const Result<Json>& head, std::string body) {
  const Json answer =
      head.ok() ? *head : Json::Object{{"error", Abbreviate(head.failure().message, 500)}};
  uplink.Send({MessageKind::kProcessReply, request, answer.Dump(), std::move(body)});
}

Status Process::Open(Command command, std::optional<winsize> terminal) {
  command_ = std::move(command);
  return terminal ? OpenTerminal(*terminal) : OpenPipes();
}

Status Process::OpenPipes() {
  STOCKADE_TRY(Pipe input, Pipe::Make());
  STOCKADE_TRY(Pipe output, Pipe::Make());
  STOCKADE_TRY(Pipe error, Pipe::Make());
  input_.emplace(commons_.loop, std::move(input.writer), nullptr);
  Listen(output_, std::move(output.reader), "stdout");
  Listen(error_, std::move(error.reader), "stderr");
  for (Fd* end : {&input.reader, &output.writer, &error.writer}) {
    command_.descriptors.emplace(child_ends_.size(), end->get());
    child_ends_.push_back(std::move(*end));
  }
  return {};
}

Status Process::OpenTerminal(winsize size) {
  constexpr int kFlags = O_RDWR | O_NOCTTY | O_CLOEXEC;
  Fd master(open("/dev/ptmx", kFlags));
  unsigned number = 0;
  if (!master.valid() || unlockpt(master.get()) != 0 || ioctl(master.get(), TIOCGPTN, &number)) {
    return ErrnoFailure(ErrorCode::kInternal, "cannot make a terminal");
  }
  command_.terminal = Concat("/dev/pts/", number);
  const Fd& inner = child_ends_.emplace_back(open(command_.terminal.c_str(), kFlags));
  if (termios modes{}; tcgetattr(inner.get(), &modes) == 0) {
    modes.c_iflag |= IUTF8;
    tcsetattr(inner.get(), TCSANOW, &modes);
  }
  Listen(output_, std::move(master), "stdout");
  return Resize(size);
}

void Process::Listen(std::optional<Conduit>& conduit, Fd fd, std::string_view stream) {
  ++open_outputs_;
  conduit.emplace(commons_.loop, std::move(fd), [this, &conduit, stream](std::string_view bytes) {
    if (!bytes.empty()) {
      if (output_ended_) return;
      Keep(stream, bytes);
      if (paced() && unread_size_ >= kMaxChunk) paused_.push_back(conduit->Pause());
    } else {
      --open_outputs_;
      // Closing a terminal would hang up on a process that has only closed its streams.
      if (command_.terminal.empty() || exit_code_) conduit.reset();
    }
    AnswerReads();
  });
}

void Process::Start(std::function<void(int exit_code)> on_exit) {
  on_exit_ = std::move(on_exit);
  const std::string& name = command_.arguments.front();
  command_.program = commons_.settings.FindProgram(name);
  if (command_.program.empty()) {
    Keep("stderr", Concat(name, ": command not found\n"));
    OnExit(127);
    return;
  }
  if (script_.valid()) command_.descriptors.emplace(3, script_.get());
  const Result<pid_t> started = commons_.children.Start(command_, [this](int status) {
    if (WIFSIGNALED(status)) signal_ = WTERMSIG(status);
    OnExit(ExitCodeOf(status));
  });
  if (!started.ok()) {
    const int exit_code = errno == ENOENT ? 127 : 126;
    Keep("stderr", started.failure().message + "\n");
    OnExit(exit_code);
    return;
  }
  pid_ = *started;
  child_ends_.clear();
  script_ = Fd();
}

void Process::OnExit(int exit_code) {
  exit_code_ = exit_code;
  child_ends_.clear();
  script_ = Fd();
  CloseInput();
  if (output_) output_->Drain();
  if (error_) error_->Drain();
  output_ended_ = paced();
  if (kind_ == Kind::kRun || open_outputs_ == 0) {
    output_.reset();
    error_.reset();
    open_outputs_ = 0;
  }
  AnswerReads();
  for (const uint32_t request : std::exchange(waits_, {})) Wait(request);
  if (on_exit_) std::exchange(on_exit_, nullptr)(exit_code);
}

void Process::CloseInput() {
  input_ended_ = true;
  input_.reset();
  for (const uint32_t request : std::exchange(writes_, {})) {
    Answer(commons_.uplink, request, InputClosed());
  }
}

void Process::Write(uint32_t request, std::string bytes, bool end) {
  if (input_ended_) {
    Answer(commons_.uplink, request, bytes.empty() ? Result<Json>(Json::Object()) : InputClosed());
    return;
  }
  const bool is_terminal = !command_.terminal.empty();
  // A terminal cannot be half closed. Ctrl-D ends a line that is begun, and then the input.
  if (is_terminal && end) bytes += bytes.empty() || bytes.ends_with('\n') ? "\4" : "\4\4";
  input_ended_ = end;
  writes_.insert(request);
  (is_terminal ? output_ : input_)->Write(std::move(bytes), [this, request, end](bool written) {
    if (writes_.erase(request) == 0) return;
    Answer(commons_.uplink, request, written ? Result<Json>(Json::Object()) : InputClosed());
    if (end) CloseInput();
  });
}

void Process::Keep(std::string_view stream, std::string_view bytes) {
  if (unread_.empty() || unread_.back().stream != stream ||
      unread_.back().bytes.size() + bytes.size() > kMaxChunk) {
    unread_.push_back({stream});
  }
  unread_.back().bytes += bytes;
  unread_size_ += bytes.size();
  if (paced()) return;
  AnswerReads();
  const size_t limit = commons_.settings.output_limit;
  while (unread_size_ > limit || unread_.size() > kMaxChunks) {
    std::string& oldest = unread_.front().bytes;
    const size_t size =
        unread_size_ > limit ? std::min(oldest.size(), unread_size_ - limit) : oldest.size();
    oldest.erase(0, size);
    unread_size_ -= size;
    dropped_ += size;
    if (oldest.empty()) unread_.pop_front();
  }
}

void Process::Read(uint32_t request) {
  reads_.push_back(request);
  AnswerReads();
}

void Process::AnswerReads() {
  for (; !reads_.empty() && (!unread_.empty() || open_outputs_ == 0 || output_ended_);
       reads_.pop_front()) {
    if (unread_.empty()) {
      Answer(commons_.uplink, reads_.front(), Json::Object{{"stream", "end"}});
      continue;
    }
    Chunk& chunk = unread_.front();
    unread_size_ -= chunk.bytes.size();
    Answer(commons_.uplink, reads_.front(),
           Json::Object{{"stream", chunk.stream}, {"dropped", std::exchange(dropped_, 0)}},
           std::move(chunk.bytes));
    unread_.pop_front();
  }
  if (unread_size_ < kMaxChunk) {
    for (const auto& resume : std::exchange(paused_, {})) resume();
  }
}

void Process::Wait(uint32_t request) {
  if (exit_code_) {
    const Json ending = Json::Object{{"exit_code", *exit_code_}, {"signal", signal_}};
    // Whoever has waited expects its files on the host.
    commons_.write_back.Flush([&uplink = commons_.uplink, request, ending](const auto& refusal) {
      if (refusal) return Answer(uplink, request, Failure{ErrorCode::kInvalid, refusal->message});
      Answer(uplink, request, ending);
    });
  } else {
    waits_.push_back(request);
  }
}

void Process::Kill(int signal) {
  // Once the leader has ended, a process with its number is a stranger, and so is that one's group.
  if (pid_ != 0 && (!exit_code_ || kill(pid_, 0) != 0)) kill(-pid_, signal);
  if (pid_ == 0 && !exit_code_ && signal != 0) OnExit(128 + signal);
}

Status Process::Resize(winsize size) {
  if (command_.terminal.empty()) return Failure{ErrorCode::kInvalid, "the process has no terminal"};
  if (!output_ || ioctl(output_->fd(), TIOCSWINSZ, &size) == 0) return {};
  return ErrnoFailure(ErrorCode::kInternal, "cannot resize the terminal");
}

}  // namespace stockade::agent
