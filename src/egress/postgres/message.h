// The framing of PostgreSQL's protocol, version 3.
#ifndef STOCKADE_EGRESS_POSTGRES_MESSAGE_H_
#define STOCKADE_EGRESS_POSTGRES_MESSAGE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "egress/buffered_stream.h"

namespace stockade::postgres {

// A kind, and a length that counts itself.
inline constexpr size_t kHeadSize = 5;

// What the first message of a connection has in place of a kind.
inline constexpr uint32_t kVersion3 = 3 << 16;
inline constexpr uint32_t kCancelRequest = 80877102;
inline constexpr uint32_t kTlsRequest = 80877103;
inline constexpr uint32_t kGssRequest = 80877104;

struct Head {
  char kind = 0;
  size_t size = 0;  // Of the body.
};

struct Message {
  char kind = 0;
  std::string body;
};

// What a client is told of an error.
struct Complaint {
  std::string state;  // An SQLSTATE.
  std::string message;
  std::string position;  // In the statement, if it is known.
};

inline constexpr const char* kNotAllowed = "42501";
inline constexpr const char* kSyntaxError = "42601";

Failure Malformed(std::string_view what);

std::string Int32(size_t number);
std::string Terminated(std::string_view text);
std::string Frame(char kind, std::string_view body);
std::string FrameFirst(uint32_t code, std::string_view body);
std::string FrameError(std::string_view severity, const Complaint& complaint);

// Each takes a field from the front of `bytes`, if it is all there.
std::optional<uint32_t> TakeInt32(std::string_view& bytes);
std::optional<std::string_view> TakeText(std::string_view& bytes);

// A field of an ErrorResponse, or nothing.
std::string_view ErrorField(std::string_view body, char field);

// `bytes` has at least kHeadSize.
Result<Head> ParseHead(std::string_view bytes);
// For the small messages that precede a session.
Task<Result<Message>> ReadMessage(BufferedStream& stream);

}  // namespace stockade::postgres

#endif  // STOCKADE_EGRESS_POSTGRES_MESSAGE_H_
