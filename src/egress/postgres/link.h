// A connection to a database's server, encrypted and authenticated as its URL says.
#ifndef STOCKADE_EGRESS_POSTGRES_LINK_H_
#define STOCKADE_EGRESS_POSTGRES_LINK_H_

#include <memory>
#include <string>

#include "egress/buffered_stream.h"
#include "egress/postgres/context.h"
#include "egress/postgres/message.h"
#include "gate/network_gate.h"

namespace stockade::postgres {

struct Link {
  std::unique_ptr<BufferedStream> server;
  std::string end_point;  // With TLS, the hash of the server's certificate.
};

Task<Result<Link>> Dial(Context& context, const SessionGrant& grant);

// From after the start-up message to the server's acceptance.
Task<Status> Authenticate(Context& context, Link& link, const DatabaseUrl& url);

// The next message that is no notice. The server's error is a failure.
Task<Result<Message>> ReadReply(BufferedStream& server);

}  // namespace stockade::postgres

#endif  // STOCKADE_EGRESS_POSTGRES_LINK_H_
