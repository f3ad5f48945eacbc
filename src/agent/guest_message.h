// The form of messages between the agent and a runner or `tool`: four numbers, a head and a body.
#ifndef STOCKADE_AGENT_GUEST_MESSAGE_H_
#define STOCKADE_AGENT_GUEST_MESSAGE_H_

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "wire/message.h"

namespace stockade::agent {

// Where `tool` finds the agent: an abstract name, in the sandbox's own network namespace.
struct ToolAddress {
  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{AF_UNIX, "\0stockade-agent"};
  socklen_t size = offsetof(sockaddr_un, sun_path) + sizeof "stockade-agent";
};

// How `tool` reports a denial. `stockade run` has the same exit code.
inline constexpr std::string_view kDeniedPrefix = "Denied: ";
inline constexpr int kDeniedExitCode = 126;

// All but the body, which follows as it is.
std::string EncodeFront(const Message& message);

class MessageReader {
 public:
  explicit MessageReader(size_t limit) : limit_(limit) {}

  // Takes bytes off the front of `bytes`, up to the end of one message. A failure is final.
  Result<std::optional<Message>> Take(std::string_view& bytes);

 private:
  size_t limit_;
  std::string numbers_;
  Message message_;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_GUEST_MESSAGE_H_
