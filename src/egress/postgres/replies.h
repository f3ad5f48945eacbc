// From the server to the guest, in flat memory.
#ifndef STOCKADE_EGRESS_POSTGRES_REPLIES_H_
#define STOCKADE_EGRESS_POSTGRES_REPLIES_H_

#include <cstddef>
#include <string>

#include "egress/buffered_stream.h"
#include "gate/network_gate.h"

namespace stockade::postgres {

class Replies {
 public:
  Replies(BufferedStream& server, Stream& guest, SessionGrant& grant)
      : server_(server), guest_(guest), grant_(grant) {}

  // Ends when the server hangs up, and fails if it leaves the pinned settings.
  Task<Status> Relay();

  // Whether the guest could now be sent a message of ours.
  bool between_messages() const { return between_messages_; }

 private:
  // Takes all that can be passed on without reading more.
  Result<std::string> Gather();

  BufferedStream& server_;
  Stream& guest_;
  SessionGrant& grant_;
  size_t unsent_ = 0;  // Of a message that is passing through unread.
  bool between_messages_ = true;
};

}  // namespace stockade::postgres

#endif  // STOCKADE_EGRESS_POSTGRES_REPLIES_H_
