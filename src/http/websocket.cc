#include "http/websocket.h"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/base64.h"
#include "base/text.h"

namespace stockade::http {
namespace {

constexpr size_t kMaskSize = 4;
constexpr size_t kMaxShortSize = 125;
constexpr uint8_t kTopBit = 0x80;  // "The last part" in the first byte, and "masked" in the second.

Failure Malformed(std::string_view why) {
  return {ErrorCode::kInvalid, Concat("malformed WebSocket frame: ", why)};
}

// How many more bytes hold the payload's size.
size_t ExtraSizeBytes(uint8_t second) {
  const unsigned size = second & ~kTopBit;
  if (size <= kMaxShortSize) return 0;
  return size == kMaxShortSize + 1 ? 2 : 8;
}

}  // namespace

Result<Reply> AcceptWebSocket(const Exchange& exchange, std::string_view subprotocol) {
  const HttpHead& head = exchange.head();
  if (!head.Lists("upgrade", "websocket") || exchange.Header("sec-websocket-version") != "13" ||
      exchange.Header("sec-websocket-key").empty() ||
      !head.Lists("sec-websocket-protocol", subprotocol) || head.length != 0) {
    return Failure{ErrorCode::kInvalid,
                   Concat("this route takes a WebSocket with the subprotocol ", subprotocol,
                          "; a proxy in between must pass upgrades on")};
  }
  const std::string text =
      Concat(exchange.Header("sec-websocket-key"), "258EAFA5-E914-47DA-95CA-C5AB0DC85B11");
  std::array<unsigned char, 20> digest{};
  if (EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha1(), nullptr) != 1) {
    return Failure{ErrorCode::kInternal, "SHA-1 is not available"};
  }
  return Reply{
      .status = 101,
      .headers = {{"Upgrade", "websocket"},
                  {"Connection", "Upgrade"},
                  {"Sec-WebSocket-Accept", EncodeBase64(std::string(digest.begin(), digest.end()))},
                  {"Sec-WebSocket-Protocol", std::string(subprotocol)}}};
}

std::string WriteFrame(Opcode opcode, std::string_view payload) {
  const size_t size = payload.size();
  const size_t second = size <= kMaxShortSize ? size : kMaxShortSize + (size <= UINT16_MAX ? 1 : 2);
  std::string frame{static_cast<char>(kTopBit | static_cast<uint8_t>(opcode)),
                    static_cast<char>(second)};
  for (size_t left = ExtraSizeBytes(second); left > 0; --left) {
    frame += static_cast<char>(size >> (8 * (left - 1)));
  }
  return frame.append(payload);
}

// 1008 is the code for a broken rule.
std::string WriteCloseFrame(std::string_view why) {
  return WriteFrame(Opcode::kClose, Concat("\x03\xf0", Abbreviate(why, kMaxShortSize - 5)));
}

Result<bool> FrameReader::ReadHead(std::string_view& bytes) {
  while (head_.size() < 2 || head_.size() < 2 + ExtraSizeBytes(head_[1]) + kMaskSize) {
    if (bytes.empty()) return false;
    head_ += bytes.front();
    bytes.remove_prefix(1);
    if (head_.size() == 2 && (head_[1] & kTopBit) == 0) return Malformed("it is not masked");
  }
  const auto first = static_cast<uint8_t>(head_[0]);
  const size_t extra = ExtraSizeBytes(head_[1]);
  size_ = extra == 0 ? static_cast<uint8_t>(head_[1]) & ~kTopBit : 0;
  for (const char byte : head_.substr(2, extra)) size_ = (size_ << 8U) | static_cast<uint8_t>(byte);
  using enum Opcode;
  constexpr std::array kKnown = {kMore, kBinary, kClose, kPing, kPong};
  const auto* known =
      std::ranges::find(kKnown, first & ~kTopBit, [](Opcode one) { return static_cast<int>(one); });
  if (known == kKnown.end()) return Malformed("only binary messages are taken");
  opcode_ = *known;
  if (opcode_ >= kClose && (size_ > kMaxShortSize || (first & kTopBit) == 0)) {
    return Malformed("a control frame is too long");
  }
  done_ = 0;
  return true;
}

Result<FrameReader::Received> FrameReader::Receive(std::string_view bytes) {
  Received received;
  while (!received.closed) {
    if (!in_frame_) {
      STOCKADE_TRY(in_frame_, ReadHead(bytes));
      if (!in_frame_) break;
    }
    const std::string_view mask = std::string_view(head_).substr(head_.size() - kMaskSize);
    const std::string_view part = bytes.substr(0, size_ - done_);
    std::string& plain = opcode_ >= Opcode::kClose ? control_ : received.data;
    const size_t start = plain.size();
    plain += part;
    for (size_t at = start; at < plain.size(); ++at) plain[at] ^= mask[done_++ % kMaskSize];
    bytes.remove_prefix(part.size());
    if (done_ < size_) break;
    if (opcode_ == Opcode::kPing) received.answers += WriteFrame(Opcode::kPong, control_);
    received.closed = opcode_ == Opcode::kClose;
    in_frame_ = false;
    head_.clear();
    control_.clear();
  }
  return received;
}

}  // namespace stockade::http
