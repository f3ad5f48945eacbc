// The server's side of a WebSocket (RFC 6455) that carries a stream of bytes: where its messages
// begin and end means nothing.
#ifndef STOCKADE_HTTP_WEBSOCKET_H_
#define STOCKADE_HTTP_WEBSOCKET_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "http/exchange.h"

namespace stockade::http {

enum class Opcode : uint8_t { kMore = 0, kBinary = 2, kClose = 8, kPing = 9, kPong = 10 };

// The 101 that still lacks its `take_over`. Fails unless the client asks for that subprotocol.
Result<Reply> AcceptWebSocket(const Exchange& exchange, std::string_view subprotocol);

std::string WriteFrame(Opcode opcode, std::string_view payload);
std::string WriteCloseFrame(std::string_view why);

class FrameReader {
 public:
  struct Received {
    std::string data;
    std::string answers;  // Frames to send back.
    bool closed = false;
  };

  // It holds no more than one control frame. A failure (kInvalid) is final.
  Result<Received> Receive(std::string_view bytes);

 private:
  Result<bool> ReadHead(std::string_view& bytes);

  std::string head_;  // Whole, and ending in the mask, while `in_frame_`.
  bool in_frame_ = false;
  Opcode opcode_ = Opcode::kBinary;
  uint64_t size_ = 0;
  uint64_t done_ = 0;
  std::string control_;
};

}  // namespace stockade::http

#endif  // STOCKADE_HTTP_WEBSOCKET_H_
