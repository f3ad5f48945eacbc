// Relays the owner's requests about background processes to the agent: see docs/protocols.md.
#ifndef STOCKADE_SANDBOX_PROCESS_SERVICE_H_
#define STOCKADE_SANDBOX_PROCESS_SERVICE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <utility>

#include "base/event_loop.h"
#include "base/result.h"
#include "gate/recorder.h"
#include "gate/redactor.h"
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

  // `secrets` must outlive it.
  ProcessService(EventLoop& loop, Recorder& recorder, std::span<const std::string> secrets)
      : loop_(loop), recorder_(recorder), secrets_(secrets) {}

  // `seat` may be null unless the request starts a process.
  void Serve(Packet request, Seat* seat, Done done);
  // The agent's number for one of ours. Ours are never used twice, even after a reset.
  Result<int64_t> AgentNumberOf(int64_t process) const;
  // The cell is gone, with its processes.
  void Forget() {
    numbers_.clear();
    redactors_.clear();
  }

 private:
  Status Prepare(Packet& request);
  Status OnReply(int64_t started, int64_t process, Result<Message> message, const Done& done);
  std::string Redact(int64_t process, std::string_view stream, std::string bytes);

  EventLoop& loop_;
  Recorder& recorder_;
  std::span<const std::string> secrets_;
  std::map<int64_t, int64_t> numbers_;
  std::map<std::pair<int64_t, bool>, Redactor> redactors_;  // Of each process's two streams.
  int64_t started_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_PROCESS_SERVICE_H_
