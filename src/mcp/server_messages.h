// What the transports do alike with a server's messages.
#ifndef STOCKADE_MCP_SERVER_MESSAGES_H_
#define STOCKADE_MCP_SERVER_MESSAGES_H_

#include <optional>

#include "base/json.h"
#include "base/result.h"
#include "mcp/protocol.h"

namespace stockade::mcp {

// As Line::Parse, but for two things that servers in JavaScript send. Half of a surrogate pair
// becomes U+FFFD. In a list of tools, and nowhere else, an integer beyond 64 bits is rounded.
Result<Json> ParseServerMessage(const Line& line);

// The response to a request of the server's; nothing for any other message. We offer a server no
// model, no user to ask and no folders.
std::optional<Json> AnswerServer(const Json& message);

}  // namespace stockade::mcp

#endif  // STOCKADE_MCP_SERVER_MESSAGES_H_
