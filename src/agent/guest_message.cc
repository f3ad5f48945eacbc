#include "agent/guest_message.h"

#include <cstdint>
#include <utility>

#include "wire/bytes.h"

namespace stockade::agent {
namespace {

constexpr size_t kNumbersSize = 16;

// Whether `part` has reached its size.
bool Fill(std::string& part, size_t size, std::string_view& bytes) {
  part.reserve(size);
  const std::string_view taken = bytes.substr(0, size - part.size());
  part += taken;
  bytes.remove_prefix(taken.size());
  return part.size() == size;
}

}  // namespace

std::string EncodeFront(const Message& message) {
  std::string bytes;
  ByteWriter writer(bytes);
  writer.Put(static_cast<uint32_t>(message.kind));
  writer.Put(message.id);
  writer.Put(static_cast<uint32_t>(message.head.size()));
  writer.Put(static_cast<uint32_t>(message.body.size()));
  bytes += message.head;
  return bytes;
}

Result<std::optional<Message>> MessageReader::Take(std::string_view& bytes) {
  if (!Fill(numbers_, kNumbersSize, bytes)) return std::nullopt;
  ByteReader reader(numbers_);
  const auto kind = reader.Get<uint32_t>();
  message_.kind = static_cast<MessageKind>(kind);
  message_.id = reader.Get<uint32_t>();
  const size_t head_size = reader.Get<uint32_t>();
  const size_t body_size = reader.Get<uint32_t>();
  if (kind > UINT8_MAX || head_size + body_size > limit_) {
    return Failure{ErrorCode::kProtocol, "a message is malformed or too large"};
  }
  if (!Fill(message_.head, head_size, bytes) || !Fill(message_.body, body_size, bytes)) {
    return std::nullopt;
  }
  numbers_.clear();
  return std::exchange(message_, {});
}

}  // namespace stockade::agent
