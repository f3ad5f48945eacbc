// The packets that an owner and its supervisor exchange: see docs/protocols.md.
#ifndef STOCKADE_WIRE_PACKET_H_
#define STOCKADE_WIRE_PACKET_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/result.h"

namespace stockade {

inline constexpr size_t kMaxPacketHead = size_t{1} << 20U;
inline constexpr size_t kMaxPacketBody = size_t{512} << 20U;

struct Packet {
  Json head;
  std::string body;
};

std::string EncodePacket(const Json& head, std::string_view body = {});

class PacketReader {
 public:
  explicit PacketReader(size_t max_body = kMaxPacketBody) : max_body_(max_body) {}

  size_t buffered() const { return input_.size(); }
  // The packets that these bytes complete. A failure (kProtocol) is final.
  Result<std::vector<Packet>> Receive(std::string_view bytes);

 private:
  size_t max_body_;
  std::string input_;
};

}  // namespace stockade

#endif  // STOCKADE_WIRE_PACKET_H_
