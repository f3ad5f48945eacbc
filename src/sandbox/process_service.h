// Relays the owner's requests about background processes to the agent: see docs/protocols.md.
#ifndef STOCKADE_SANDBOX_PROCESS_SERVICE_H_
#define STOCKADE_SANDBOX_PROCESS_SERVICE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "base/event_loop.h"
#include "base/result.h"
#include "gate/recorder.h"
#include "sandbox/seat.h"
#include "wire/packet.h"

namespace stockade {

class ProcessService {
 public:
  // Comes from the event loop, with the reply's head and body.
  using Done = std::function<void(Result<Packet>)>;

  static bool Starts(const Packet& request) {
    return request.head["action"].StringOr("") == "start";
  }

  ProcessService(EventLoop& loop, Recorder& recorder) : loop_(loop), recorder_(recorder) {}

  // `seat` may be null unless the request starts a process.
  void Serve(Packet request, Seat* seat, Done done);
  // The agent's number for one of ours. Ours are never used twice, even after a reset.
  Result<int64_t> AgentNumberOf(int64_t process) const;
  // The cell is gone, with its processes.
  void Forget() { numbers_.clear(); }

 private:
  Status Prepare(Packet& request);
  Status OnReply(int64_t started, Result<Message> message, const Done& done);

  EventLoop& loop_;
  Recorder& recorder_;
  std::map<int64_t, int64_t> numbers_;
  int64_t started_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_PROCESS_SERVICE_H_
