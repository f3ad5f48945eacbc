// What the first bytes of a connection say about it.
#ifndef STOCKADE_EGRESS_OPENING_H_
#define STOCKADE_EGRESS_OPENING_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "egress/buffered_stream.h"

namespace stockade {

enum class Opening : uint8_t { kOther, kTls, kHttp, kMaybeTls, kMaybeHttp };

// `bytes` is not empty. With more of them, a "maybe" becomes one of the others.
Opening Recognise(std::string_view bytes);

// The server name in a TLS ClientHello, if it has one, however the hello is split over reads and
// records. It takes no bytes from the stream. A hello that is malformed or too large is kInvalid.
Task<Result<std::optional<std::string>>> PeekServerName(BufferedStream& client);

}  // namespace stockade

#endif  // STOCKADE_EGRESS_OPENING_H_
