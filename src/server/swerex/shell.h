// One of SWE-ReX's sessions: an interactive bash on a terminal. Before each prompt it prints a mark
// with the last command's number and exit code, which tells where that command's output ends.
#ifndef STOCKADE_SERVER_SWEREX_SHELL_H_
#define STOCKADE_SERVER_SWEREX_SHELL_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/waiting.h"
#include "policy/pattern.h"
#include "serve/guest_process.h"

namespace stockade::server::swerex {

class Shell {
 public:
  struct Wait {
    std::optional<Duration> limit;  // Beyond it the failure is kTimeout, and the command goes on.
    std::vector<std::string> expected;  // Regular expressions, any of which ends the wait too.
  };
  struct Seen {
    std::string output;
    std::optional<int64_t> exit_code;  // If the prompt has come.
    std::string expected;
  };

  Shell(EventLoop& loop, Sandbox& sandbox)
      : loop_(loop), sandbox_(sandbox), turns_(loop), changed_(loop), pump_(loop) {}

  Task<Status> Start();
  // Any script, of any length.
  Task<Result<Seen>> Run(std::string script, Wait wait);
  // A line for whatever reads the terminal, such as a debugger.
  Task<Result<Seen>> Type(std::string line, Wait wait);
  // Ctrl-C, that many times. Then it kills the command.
  Task<Result<Seen>> Interrupt(int64_t tries, Wait wait);
  void Close();

 private:
  Task<Status> Pump();
  void TakeMarks(size_t from);
  // Sends the keys, and waits for the prompt after that command or, without one, for the next.
  Task<Result<Seen>> Send(std::string keys, std::optional<int64_t> command, Wait wait);
  Task<Result<Seen>> Watch(std::string keys, std::optional<int64_t> command,
                           std::vector<std::string> expected);
  Result<GuestPath> ScriptPath(int64_t command) const;
  std::string TakeOutput(size_t size, size_t skipped);

  EventLoop& loop_;
  Sandbox& sandbox_;
  std::string name_;  // Random, so that no output holds a mark by chance.
  std::shared_ptr<GuestProcess> process_;
  std::string output_;  // Not yet told.
  size_t dropped_ = 0;
  int64_t commands_ = 0;
  int64_t removed_scripts_ = 0;
  int64_t prompts_ = 0;
  bool at_prompt_ = false;  // With nothing typed ahead.
  int64_t last_command_ = 0;
  int64_t last_code_ = 0;
  std::optional<Failure> ended_;
  Turnstile turns_;
  Condition changed_;
  TaskSet pump_;
};

}  // namespace stockade::server::swerex

#endif  // STOCKADE_SERVER_SWEREX_SHELL_H_
