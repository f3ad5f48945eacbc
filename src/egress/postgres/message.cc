#include "egress/postgres/message.h"

#include "base/text.h"

namespace stockade::postgres {
namespace {

constexpr size_t kMaxLength = 0x7fffffff;
constexpr size_t kMaxSmallMessage = 64 << 10;

}  // namespace

Failure Malformed(std::string_view what) { return {ErrorCode::kProtocol, std::string(what)}; }

std::string Int32(size_t number) {
  return {static_cast<char>(number >> 24), static_cast<char>(number >> 16),
          static_cast<char>(number >> 8), static_cast<char>(number)};
}

std::string Terminated(std::string_view text) {
  return Concat(text.substr(0, text.find('\0')), '\0');
}

std::string Frame(char kind, std::string_view body) {
  return Concat(kind, Int32(body.size() + 4), body);
}

std::string FrameFirst(uint32_t code, std::string_view body) {
  return Concat(Int32(body.size() + 8), Int32(code), body);
}

std::string FrameError(std::string_view severity, const Complaint& complaint) {
  std::string body = Concat('S', Terminated(severity), 'V', Terminated(severity), 'C',
                            Terminated(complaint.state), 'M', Terminated(complaint.message));
  if (!complaint.position.empty()) body += 'P' + Terminated(complaint.position);
  return Frame('E', body + '\0');
}

std::optional<uint32_t> TakeInt32(std::string_view& bytes) {
  if (bytes.size() < 4) return std::nullopt;
  uint32_t number = 0;
  for (const char byte : bytes.substr(0, 4)) number = number << 8 | static_cast<uint8_t>(byte);
  bytes.remove_prefix(4);
  return number;
}

std::optional<std::string_view> TakeText(std::string_view& bytes) {
  const size_t end = bytes.find('\0');
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view text = bytes.substr(0, end);
  bytes.remove_prefix(end + 1);
  return text;
}

std::string_view ErrorField(std::string_view body, char field) {
  while (const auto text = TakeText(body)) {
    if (text->starts_with(field)) return text->substr(1);
  }
  return {};
}

Result<Head> ParseHead(std::string_view bytes) {
  std::string_view rest = bytes.substr(1);
  const size_t length = TakeInt32(rest).value_or(0);
  if (length < 4 || length > kMaxLength) return Malformed("a message has an impossible length");
  return Head{bytes.front(), length - 4};
}

Task<Result<Message>> ReadMessage(BufferedStream& stream) {
  STOCKADE_CO_CHECK(co_await stream.Need(kHeadSize));
  STOCKADE_CO_TRY(const Head head, ParseHead(stream.buffered()));
  if (head.size > kMaxSmallMessage) co_return Malformed("the server's message is too long");
  stream.Skip(kHeadSize);
  STOCKADE_CO_TRY(std::string body, co_await stream.ReadExactly(head.size));
  co_return Message{head.kind, std::move(body)};
}

}  // namespace stockade::postgres
