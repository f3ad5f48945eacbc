// The proxy's own connection to the server, up to the point where the guest takes over.
#ifndef STOCKADE_EGRESS_POSTGRES_LOGIN_H_
#define STOCKADE_EGRESS_POSTGRES_LOGIN_H_

#include <memory>
#include <string>
#include <string_view>

#include "egress/buffered_stream.h"
#include "egress/postgres/context.h"
#include "egress/postgres/vocabulary.h"
#include "gate/network_gate.h"

namespace stockade::postgres {

struct Login {
  std::unique_ptr<BufferedStream> server;
  std::string welcome;  // The messages that tell a client that it is in.
  std::string cancel_key;
  std::shared_ptr<const Vocabulary> vocabulary;
};

// Succeeds only once the server has confirmed the pinned settings. `settings` are a Greeting's.
// A failure may quote the server, so it must be redacted.
Task<Result<Login>> LogIn(Context& context, const SessionGrant& grant, std::string_view settings);

Task<Status> SendCancel(Context& context, const SessionGrant& grant, std::string_view key);

}  // namespace stockade::postgres

#endif  // STOCKADE_EGRESS_POSTGRES_LOGIN_H_
