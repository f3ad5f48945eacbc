// The Connect protocol, with JSON, in which E2B's commands and most of its file requests travel.
#ifndef STOCKADE_SERVER_E2B_CONNECT_H_
#define STOCKADE_SERVER_E2B_CONNECT_H_

#include <string>
#include <string_view>

#include "server/route.h"

namespace stockade::server::e2b {

inline constexpr std::string_view kStreamType = "application/connect+json";

// A stream's messages stand in envelopes, and its end is one too.
std::string Envelope(const Json& message);
std::string LastEnvelope(const Status& outcome);
// The one message of a request for a stream.
Task<Result<Json>> ReadEnveloped(const Call& call);

Reply ConnectRefusal(const http::Exchange& exchange, const Failure& why);

}  // namespace stockade::server::e2b

#endif  // STOCKADE_SERVER_E2B_CONNECT_H_
