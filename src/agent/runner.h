// One language's lasting process. It is started at its first run, and again after it has ended.
#ifndef STOCKADE_AGENT_RUNNER_H_
#define STOCKADE_AGENT_RUNNER_H_

#include <sys/types.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "agent/calls.h"
#include "agent/children.h"
#include "agent/output.h"
#include "base/json.h"

namespace stockade::agent {

class Copies;
class Guard;
class WriteBack;

struct Commons {
  EventLoop& loop;
  const Settings& settings;
  Uplink& uplink;
  Children& children;
  Calls& calls;
  Copies& copies;
  WriteBack& write_back;
  Guard& guard;
};

// How a run ended.
struct Ending {
  // A Done that reports an error.
  static Ending Error(std::string_view type, std::string_view message);

  std::string head;  // Those of Done.
  std::string value;
  Json crash;  // In place of those, if the variables are lost.
};

class Runner {
 public:
  Runner(const Commons& commons, std::function<void(Ending)> on_end)
      : commons_(commons), on_end_(std::move(on_end)) {}
  virtual ~Runner() = default;

  // `order` is a Run, Pack, Unpack or Warm. After a success `on_end` is called once.
  Status Begin(Message order, std::string_view input);
  virtual void Interrupt() = 0;
  // Sends the rest of the run's output.
  void EndOutput();
  // The last word on a run's ending, once all of its output is known.
  virtual void Explain(Ending& /*ending*/) const {}

  pid_t pid() const { return pid_; }  // 0 while there is no process.
  const Conduit* socket() const { return socket_.get(); }
  // Whether the variables were lost between runs. It says so once.
  bool TakeLoss() { return std::exchange(lost_, false); }

 protected:
  struct Descriptors {
    int input;
    int output;
    int error;
    int socket;
  };

  // Says how to start the process, and forgets what was known of the one before.
  virtual Result<Command> Prepare(const Descriptors& descriptors) = 0;
  virtual Status Deliver(Message order) = 0;
  // A failure ends the process.
  virtual Status OnData(std::string_view bytes) = 0;
  // Gives the ending of a run that is going on.
  virtual Ending OnExit(int status) = 0;

  // Does nothing between runs.
  void End(Ending ending);
  bool in_run() const { return in_run_; }
  const std::string& error_tail() const { return error_->tail(); }

  Commons commons_;                  // NOLINT(readability-identifier-naming)
  std::shared_ptr<Conduit> socket_;  // NOLINT(readability-identifier-naming)

 private:
  Status OpenStreams();
  Status Start();
  void Reaped(int status);

  std::function<void(Ending)> on_end_;
  Fd input_;
  std::optional<Output> output_;
  std::optional<Output> error_;
  pid_t pid_ = 0;
  bool in_run_ = false;
  bool lost_ = false;
  bool garbled_ = false;
};

// "the interpreter was killed by SIGSEGV", and the like, in the form of Done's head.
Json CrashOf(std::string_view name, int status);

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_RUNNER_H_
