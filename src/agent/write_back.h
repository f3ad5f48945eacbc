// Takes turns between the two ways of copied mounts: the supervisor's rounds of Copies, and the
// writing back of the guest's changes. Neither may see the other half done.
#ifndef STOCKADE_AGENT_WRITE_BACK_H_
#define STOCKADE_AGENT_WRITE_BACK_H_

#include <functional>
#include <optional>
#include <vector>

#include "agent/reconciler.h"

namespace stockade::agent {

class WriteBack {
 public:
  using Done = std::function<void(const std::optional<Refusal>&)>;

  WriteBack(EventLoop& loop, Uplink& uplink, Copies& copies)
      : uplink_(uplink), copies_(copies), host_(loop, uplink), tasks_(loop) {}

  // With nothing to write, it calls `done` at once.
  void Flush(Done done);

  void OnCopy(const Message& message);
  Status OnReply(const Message& message) { return host_.OnReply(message); }

 private:
  void Advance();
  Task<Status> Work(std::vector<Done> served);

  Uplink& uplink_;
  Copies& copies_;
  HostFiles host_;
  std::vector<Done> waiting_;
  bool round_asked_ = false;
  bool busy_ = false;
  TaskSet tasks_;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_WRITE_BACK_H_
