#include "egress/opening.h"

#include <algorithm>

namespace stockade {
namespace {

constexpr char kFirstRecordType = 20;
constexpr char kHandshakeRecord = 22;
constexpr char kLastRecordType = 23;
constexpr char kTlsMajorVersion = 3;
constexpr char kClientHello = 1;
constexpr size_t kRecordHead = 5;
constexpr size_t kMessageHead = 4;
constexpr size_t kVersionAndRandom = 34;
constexpr size_t kServerNameExtension = 0;
constexpr size_t kMaxHello = 64 << 10;
constexpr size_t kMaxMethod = 24;
constexpr size_t kMaxRequestLine = 16 << 10;

Failure BadHello() { return {ErrorCode::kInvalid, "malformed TLS: no valid ClientHello"}; }

size_t BigEndian(std::string_view bytes) {
  size_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8 | byte;
  return number;
}

Result<std::string_view> Take(std::string_view& bytes, size_t size) {
  if (bytes.size() < size) return BadHello();
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

// A field that starts with its own size, in `width` bytes.
Result<std::string_view> TakeSized(std::string_view& bytes, size_t width) {
  STOCKADE_TRY(const std::string_view size, Take(bytes, width));
  return Take(bytes, BigEndian(size));
}

Result<std::optional<std::string>> ServerNameOf(std::string_view hello) {
  std::optional<std::string> found;
  STOCKADE_CHECK(Take(hello, kVersionAndRandom));
  // The session, the ciphers and the compression methods.
  for (const size_t width : {1, 2, 1}) STOCKADE_CHECK(TakeSized(hello, width));
  if (hello.empty()) return found;
  STOCKADE_TRY(std::string_view extensions, TakeSized(hello, 2));
  if (!hello.empty()) return BadHello();
  while (!extensions.empty()) {
    STOCKADE_TRY(const std::string_view type, Take(extensions, 2));
    STOCKADE_TRY(std::string_view content, TakeSized(extensions, 2));
    if (BigEndian(type) != kServerNameExtension) continue;
    STOCKADE_TRY(std::string_view names, TakeSized(content, 2));
    STOCKADE_CHECK(Take(names, 1));
    STOCKADE_TRY(const std::string_view name, TakeSized(names, 2));
    // Of two names, a server might choose the one that was not checked.
    if (found || !names.empty() || !content.empty()) return BadHello();
    found = name;
  }
  return found;
}

}  // namespace

Opening Recognise(std::string_view bytes) {
  // Any record counts, so that no hello can hide behind another.
  if (bytes[0] >= kFirstRecordType && bytes[0] <= kLastRecordType) {
    if (bytes.size() == 1) return Opening::kMaybeTls;
    return bytes[1] == kTlsMajorVersion ? Opening::kTls : Opening::kOther;
  }
  const size_t method =
      std::min(bytes.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), bytes.size());
  if (method == 0 || method > kMaxMethod) return Opening::kOther;
  if (method < bytes.size() && bytes[method] != ' ') return Opening::kOther;
  const size_t end = bytes.find('\n');
  if (end == std::string_view::npos) {
    return bytes.size() < kMaxRequestLine ? Opening::kMaybeHttp : Opening::kHttp;
  }
  return bytes.substr(0, end).find(" HTTP/1.") == std::string_view::npos ? Opening::kOther
                                                                         : Opening::kHttp;
}

Task<Result<std::optional<std::string>>> PeekServerName(BufferedStream& client) {
  std::string message;
  for (size_t at = 0;;) {
    STOCKADE_CO_CHECK(co_await client.Need(at + kRecordHead));
    const size_t size = BigEndian(client.buffered().substr(at + 3, 2));
    if (client.buffered()[at] != kHandshakeRecord || size == 0) co_return BadHello();
    at += kRecordHead + size;
    if (at > kMaxHello) co_return BadHello();
    STOCKADE_CO_CHECK(co_await client.Need(at));
    message += client.buffered().substr(at - size, size);

    if (message[0] != kClientHello) co_return BadHello();
    if (message.size() < kMessageHead) continue;
    const size_t whole = kMessageHead + BigEndian(std::string_view(message).substr(1, 3));
    if (whole > kMaxHello || message.size() > whole) co_return BadHello();
    if (message.size() == whole) {
      co_return ServerNameOf(std::string_view(message).substr(kMessageHead));
    }
  }
}

}  // namespace stockade
