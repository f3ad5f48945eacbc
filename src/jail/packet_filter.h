// The rules for what a guest sends beyond its own loopback. They tell the agent of it, and are no
// wall: with them or without, the namespace has no device but loopback.
#ifndef STOCKADE_JAIL_PACKET_FILTER_H_
#define STOCKADE_JAIL_PACKET_FILTER_H_

#include <cstdint>

#include "base/fd.h"
#include "base/result.h"

namespace stockade::jail {

// Redirects TCP to `port` on loopback, and drops all else. Gives a socket that gets the start of
// each dropped packet; or an invalid one, with nothing changed, if the kernel cannot do this.
Result<Fd> FilterPackets(uint16_t port);

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_PACKET_FILTER_H_
