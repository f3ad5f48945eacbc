// Where `stockade top` meets supervisors: abstract Unix sockets named "stockade-top-UID-RANDOM".
// They need no file system and end with their process. A guest, which has a network namespace of
// its own, cannot reach them. Anyone else can, so each end checks that the other is the same user.
//
// The protocol is private. A connection carries one line of request, and one line of JSON back:
//
//   list      {"owner": PID, "sandboxes": [what Sandbox::Describe gives, ...]}
//   kill ID   {"killed": whether it has that sandbox}
//
// Anything else ends the connection.
#ifndef STOCKADE_SERVE_OPERATOR_SOCKET_H_
#define STOCKADE_SERVE_OPERATOR_SOCKET_H_

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/result.h"

namespace stockade {

inline constexpr std::string_view kListRequest = "list";
inline constexpr std::string_view kKillRequest = "kill ";

// A socket that listens under a new name, or an invalid one. Like all here, it never blocks.
Fd ListenForOperators();

// The names that claim to be this user's, in this network namespace.
Result<std::set<std::string>> FindOperatorSockets();

// Invalid unless a process of this user listens there.
Fd DialOperatorSocket(const std::string& name);

// The process at the far end, if it is this user's. It is 0 if our PID namespace does not show it.
std::optional<pid_t> PeerOfSameUser(const Fd& socket);

}  // namespace stockade

#endif  // STOCKADE_SERVE_OPERATOR_SOCKET_H_
