// Counts what the guest sent in vain, and tells the supervisor now and then.
#ifndef STOCKADE_AGENT_DROPPED_H_
#define STOCKADE_AGENT_DROPPED_H_

#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "agent/uplink.h"
#include "base/event_loop.h"
#include "base/fd.h"

namespace stockade::agent {

class Dropped {
 public:
  struct Target {
    std::string protocol;
    std::string address;
    uint16_t port = 0;
    std::strong_ordering operator<=>(const Target&) const = default;
  };

  // `log` is a netlink socket that gets the packets which the kernel drops, or invalid.
  Dropped(EventLoop& loop, Uplink& uplink, Fd log);

  bool has_log() const { return log_.valid(); }
  void Count(Target target, int64_t count = 1);
  // Sends all that has happened so far.
  void Report();

 private:
  void Await();
  void ReadLog();

  Uplink& uplink_;
  Fd log_;
  std::optional<Watch> watch_;
  Timer timer_;
  uint32_t overflowed_ = 0;
  std::map<Target, int64_t> counts_;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_DROPPED_H_
