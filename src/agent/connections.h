// Carries the guest's connections to the supervisor, which alone decides what becomes of them.
#ifndef STOCKADE_AGENT_CONNECTIONS_H_
#define STOCKADE_AGENT_CONNECTIONS_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>

#include "agent/uplink.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/waiting.h"

namespace stockade::agent {

class Connections {
 public:
  Connections(EventLoop& loop, Uplink& uplink);

  // More than the supervisor serves, so that it is the one to refuse, and says why.
  bool full() const { return asked_.size() + relays_.size() >= 1024; }
  // `destination` is the head of a Connect.
  void Add(Fd socket, const Json& destination);

 private:
  void OnConnected(uint32_t id, std::unique_ptr<ByteStream> stream);

  EventLoop& loop_;
  Uplink& uplink_;
  std::map<uint32_t, Fd> asked_;
  uint32_t last_id_ = 0;
  TaskSet relays_;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_CONNECTIONS_H_
