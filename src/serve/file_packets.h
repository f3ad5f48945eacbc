// The `file` request of docs/protocols.md.
#ifndef STOCKADE_SERVE_FILE_PACKETS_H_
#define STOCKADE_SERVE_FILE_PACKETS_H_

#include <functional>

#include "base/result.h"
#include "sandbox/sandbox.h"
#include "wire/packet.h"

namespace stockade {

// Unless it fails at once, calls `answer` with a packet that lacks only its id.
Status ServeFilePacket(Sandbox& sandbox, Packet packet, std::function<void(Result<Packet>)> answer);

}  // namespace stockade

#endif  // STOCKADE_SERVE_FILE_PACKETS_H_
