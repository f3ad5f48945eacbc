#ifndef STOCKADE_EGRESS_LINGER_H_
#define STOCKADE_EGRESS_LINGER_H_

#include <string>

#include "egress/stream.h"

namespace stockade {

// Writes the last words, if any, and reads until the peer has closed too: closing with bytes unread
// would reset the connection, and the peer could lose them. The caller bounds the time.
Task<Status> Linger(Stream& stream, std::string last_words);

}  // namespace stockade

#endif  // STOCKADE_EGRESS_LINGER_H_
