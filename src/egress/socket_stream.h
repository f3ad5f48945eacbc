#ifndef STOCKADE_EGRESS_SOCKET_STREAM_H_
#define STOCKADE_EGRESS_SOCKET_STREAM_H_

#include <memory>

#include "base/event_loop.h"
#include "base/fd.h"
#include "egress/stream.h"

namespace stockade {

// A Stream over a connected TCP or Unix socket.
std::unique_ptr<Stream> MakeSocketStream(EventLoop& loop, Fd socket);

}  // namespace stockade

#endif  // STOCKADE_EGRESS_SOCKET_STREAM_H_
