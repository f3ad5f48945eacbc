// Passes our standard input on as it comes, and no faster than it is taken.
#ifndef STOCKADE_CLI_INPUT_RELAY_H_
#define STOCKADE_CLI_INPUT_RELAY_H_

#include <cstddef>
#include <functional>
#include <string>

#include "base/event_loop.h"
#include "base/result.h"
#include "cli/background.h"

namespace stockade {

class InputRelay {
 public:
  // Gets bytes, which are empty at the end, and calls `taken` once they are passed on or refused.
  using Sink = std::function<void(std::string bytes, std::function<void(bool ok)> taken)>;

  InputRelay(EventLoop& loop, Sink sink, std::function<void(Failure)> on_failure);
  InputRelay(const InputRelay&) = delete;
  InputRelay& operator=(const InputRelay&) = delete;

  void Start() { ReadMore(); }
  void Stop() { stopped_ = true; }

 private:
  void ReadMore();
  void OnRead(Result<std::string> bytes);

  Background reading_;
  Sink sink_;
  std::function<void(Failure)> on_failure_;
  size_t untaken_ = 0;
  bool stopped_ = false;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_INPUT_RELAY_H_
