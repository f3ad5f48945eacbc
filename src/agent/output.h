// A runner's standard output or error. It outlives the runner, since background jobs do.
#ifndef STOCKADE_AGENT_OUTPUT_H_
#define STOCKADE_AGENT_OUTPUT_H_

#include <memory>
#include <string>
#include <string_view>

#include "agent/conduit.h"
#include "agent/uplink.h"

namespace stockade::agent {

class Output {
 public:
  Output(EventLoop& loop, Uplink& uplink, MessageKind kind, Pipe pipe);

  int writer() const { return writer_.get(); }
  // Between runs nothing waits for a reader, and the last of what came opens the next run's output.
  void BeginRun();
  void EndRun();
  // The end of what the run wrote.
  const std::string& tail() const { return tail_; }

 private:
  void OnData(std::string_view bytes);

  Uplink& uplink_;
  MessageKind kind_;
  Fd writer_;
  Conduit reader_;
  bool in_run_ = false;
  std::string tail_;
  std::string unsent_;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_OUTPUT_H_
