#include "base/encoding.h"

#include <algorithm>
#include <cstdint>

#include "base/text.h"

namespace stockade {
namespace {

// `before` is the text up to the fault.
Failure Undecodable(std::string_view before, std::string_view problem) {
  return {ErrorCode::kInvalid, Concat("line ", std::ranges::count(before, '\n') + 1, ' ', problem,
                                      "; save the file as UTF-8 text")};
}

void AppendUtf8(uint32_t point, std::string& text) {
  if (point < 0x80) {
    text += static_cast<char>(point);
    return;
  }
  uint32_t following = 1U + (point >= 0x800 ? 1U : 0U) + (point >= 0x10000 ? 1U : 0U);
  text += static_cast<char>((0xFF80U >> following) | (point >> (6 * following)));
  while (following-- > 0) text += static_cast<char>(0x80U | ((point >> (6 * following)) & 0x3FU));
}

Result<std::string> FromUtf16(std::string_view bytes, bool big_endian) {
  const auto take = [&bytes, big_endian] {
    const uint32_t high = static_cast<uint8_t>(bytes[big_endian ? 0 : 1]);
    const uint32_t low = static_cast<uint8_t>(bytes[big_endian ? 1 : 0]);
    bytes.remove_prefix(2);
    return (high << 8U) | low;
  };
  std::string text;
  while (bytes.size() >= 2) {
    uint32_t point = take();
    if (point >= 0xD800 && point <= 0xDFFF) {
      const uint32_t second = bytes.size() >= 2 ? take() : 0;
      if (point >= 0xDC00 || second < 0xDC00 || second > 0xDFFF) {
        return Undecodable(text, "is not valid UTF-16");
      }
      point = 0x10000 + ((point - 0xD800) << 10U) + (second - 0xDC00);
    }
    AppendUtf8(point, text);
  }
  if (!bytes.empty()) return Undecodable(text, "ends in half a UTF-16 character");
  return text;
}

Result<std::string> ToUtf8(std::string_view bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return std::string(bytes.substr(3));
  if (bytes.starts_with("\xFF\xFE")) return FromUtf16(bytes.substr(2), false);
  if (bytes.starts_with("\xFE\xFF")) return FromUtf16(bytes.substr(2), true);
  // Without a mark, UTF-16 shows by the zero bytes of its first characters, which are ASCII.
  if (bytes.size() >= 2 && (bytes[0] == '\0') != (bytes[1] == '\0') &&
      (bytes.size() == 2 || bytes.substr(2, 2).find('\0') != std::string_view::npos)) {
    return FromUtf16(bytes, bytes[0] == '\0');
  }
  return std::string(bytes);
}

}  // namespace

Result<std::string> DecodeText(std::string_view bytes) {
  STOCKADE_TRY(const std::string decoded, ToUtf8(bytes));
  std::string text;
  text.reserve(decoded.size());
  for (std::string_view rest = decoded; !rest.empty();) {
    const size_t size = Utf8CharacterSize(rest);
    if (size == 0) return Undecodable(text, "is not valid UTF-8");
    if (rest[0] == '\0') return Undecodable(text, "holds a NUL");
    if (!rest.starts_with("\r\n")) text += rest.substr(0, size);
    rest.remove_prefix(size);
  }
  return text;
}

}  // namespace stockade
