#include "wire/packet.h"

#include "base/text.h"
#include "wire/bytes.h"

namespace stockade {

std::string EncodePacket(const Json& head, std::string_view body) {
  const std::string text = head.Dump();
  std::string bytes;
  bytes.reserve(2 * sizeof(uint32_t) + text.size() + body.size());
  ByteWriter writer(bytes);
  writer.Put(static_cast<uint32_t>(text.size()));
  writer.Put(static_cast<uint32_t>(body.size()));
  bytes += text;
  bytes += body;
  return bytes;
}

Result<std::vector<Packet>> PacketReader::Receive(std::string_view bytes) {
  input_ += bytes;
  std::vector<Packet> packets;
  std::string_view unread = input_;
  for (;;) {
    ByteReader reader(unread);
    const auto head_size = reader.Get<uint32_t>();
    const auto body_size = reader.Get<uint32_t>();
    if (head_size > kMaxPacketHead || body_size > max_body_) {
      return Failure{ErrorCode::kProtocol, Concat("a packet's head is over ", kMaxPacketHead,
                                                  " bytes, or its body over ", max_body_)};
    }
    const std::string_view text = reader.GetBytes(head_size);
    const std::string_view body = reader.GetBytes(body_size);
    if (!reader.ok()) break;
    Result<Json> head = Json::Parse(text);
    if (!head.ok()) return Failure{ErrorCode::kProtocol, head.failure().message};
    packets.push_back({*std::move(head), std::string(body)});
    unread = reader.rest();
  }
  if (!packets.empty()) std::string(unread).swap(input_);  // This also lets go of a large buffer.
  return packets;
}

}  // namespace stockade
