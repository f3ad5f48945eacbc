// A process that the owner started: its input, its unread output and its end.
#ifndef STOCKADE_AGENT_PROCESS_H_
#define STOCKADE_AGENT_PROCESS_H_

#include <sys/ioctl.h>
#include <sys/types.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "agent/runner.h"

namespace stockade::agent {

// Each request is named by its id, and is answered once, now or later.
class Process {
 public:
  // A paced one waits for its reader, and its output ends when it does. What its children print
  // later is dropped, while those of a run meet a closed pipe.
  enum class Kind : uint8_t { kBackground, kPaced, kRun };

  Process(const Commons& commons, Kind kind) : commons_(commons), kind_(kind) {}

  // Makes its pipes or its terminal, so that it can be written to before it starts.
  Status Open(Command command, std::optional<winsize> terminal);
  // `script` becomes its descriptor 3.
  void Give(Fd script) { script_ = std::move(script); }
  // A program that cannot be run ends as in a shell: with a complaint, and 126 or 127.
  void Start(std::function<void(int exit_code)> on_exit);

  void Write(uint32_t request, std::string bytes, bool end);
  void Read(uint32_t request);
  void Wait(uint32_t request);
  void Kill(int signal);
  Status Resize(winsize size);

  pid_t pid() const { return pid_; }
  std::optional<int> exit_code() const { return exit_code_; }
  bool finished() const { return exit_code_ && open_outputs_ == 0; }

 private:
  struct Chunk {
    std::string_view stream;
    std::string bytes;
  };

  bool paced() const { return kind_ != Kind::kBackground; }
  Status OpenPipes();
  Status OpenTerminal(winsize size);
  void Listen(std::optional<Conduit>& conduit, Fd fd, std::string_view stream);
  void Keep(std::string_view stream, std::string_view bytes);
  void AnswerReads();
  void OnExit(int exit_code);
  void CloseInput();

  Commons commons_;
  Kind kind_;
  bool output_ended_ = false;
  Command command_;
  std::vector<Fd> child_ends_;
  Fd script_;
  std::optional<Conduit> input_;
  std::optional<Conduit> output_;  // A terminal is this alone.
  std::optional<Conduit> error_;
  int open_outputs_ = 0;
  bool input_ended_ = false;

  std::deque<Chunk> unread_;
  size_t unread_size_ = 0;
  size_t dropped_ = 0;
  std::vector<std::function<void()>> paused_;
  std::deque<uint32_t> reads_;
  std::vector<uint32_t> waits_;
  std::set<uint32_t> writes_;

  pid_t pid_ = 0;
  std::optional<int> exit_code_;
  int signal_ = 0;  // That ended it.
  std::function<void(int)> on_exit_;
};

void Answer(Uplink& uplink, uint32_t request, const Result<Json>& head, std::string body = {});

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_PROCESS_H_
