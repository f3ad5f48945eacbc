// What the supervisor and the far end of a channel say to each other. docs/protocols.md has the
// contents of each kind.
#ifndef STOCKADE_WIRE_MESSAGE_H_
#define STOCKADE_WIRE_MESSAGE_H_

#include <cstddef>
#include <cstdint>
#include <string>

namespace stockade {

enum class MessageKind : uint8_t {
  // Relayed to and from the guest: guests/common/abi.h has the same numbers.
  kSetup = 1,
  kRun = 2,
  kCall = 3,
  kReply = 4,
  kDone = 5,
  // About a run.
  kStart,
  kStdout,
  kStderr,
  kOverrun,
  kChanged,
  kEnded,
  // On the control stream, so that no backlog can hold them up.
  kConfigure,
  kReady,
  kInterrupt,
  kAbort,
  // On a sandbox's file stream, in both directions.
  kFileRequest,
  kFileReply,
  // Relayed to and from the guest, like the first five.
  kDisplay = 18,
  kPack = 19,
  kUnpack = 20,
  // On a sandbox's file stream: the supervisor asks, and the agent answers.
  kProcessRequest,
  kProcessReply,
  // Relayed to and from the guest: one whole HTTP exchange, for guests that have no sockets.
  kFetch = 23,
  kFetched = 24,
  // On a sandbox's file stream, from the agent.
  kConnect,
  kDropped,
  // On a connection's own stream.
  kConnected,
  kBytes,
  // To the agent, before its first run.
  kTrust,
  // Where mounts are copied: a change on the host, and the agent's word that it has them all.
  kCopy,
  kCopied,
  // From an agent that guards limits itself.
  kGuarded,
  // For the monitor: the order to an agent to begin, the far end's figures, and the order to an
  // agent (on the control stream) to kill all other processes.
  kWatch,
  kSample,
  kPurge,
  // To a worker's new sandbox: become a copy of another.
  kFork,
  // Relayed by an agent, in place of Run: start the interpreter before any code needs it.
  kWarm = 37,
};

// Head and body together.
inline constexpr size_t kMaxMessageFromGuest = size_t{64} << 20U;
inline constexpr size_t kMaxMessageToGuest = size_t{512} << 20U;

struct Message {
  MessageKind kind{};
  uint32_t id = 0;
  std::string head;
  std::string body;

  size_t size() const { return head.size() + body.size(); }
  bool operator==(const Message&) const = default;
};

}  // namespace stockade

#endif  // STOCKADE_WIRE_MESSAGE_H_
