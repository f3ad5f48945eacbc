// The first message of a guest's connection.
#ifndef STOCKADE_EGRESS_POSTGRES_GREETING_H_
#define STOCKADE_EGRESS_POSTGRES_GREETING_H_

#include <string>

#include "egress/buffered_stream.h"

namespace stockade::postgres {

struct Greeting {
  std::string cancel_key;  // If not empty, the guest only asks to cancel that session's query.
  std::string settings;    // The harmless ones, as they stand in a start-up message.
  std::string forbidden;   // The name of any other.
};

// Declines encryption and newer versions of the protocol. Bad bytes are kProtocol.
Task<Result<Greeting>> ReadGreeting(BufferedStream& guest);

}  // namespace stockade::postgres

#endif  // STOCKADE_EGRESS_POSTGRES_GREETING_H_
