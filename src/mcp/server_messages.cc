#include "mcp/server_messages.h"

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

namespace stockade::mcp {
namespace {

constexpr size_t kEscapeSize = 6;

// 0xD800 or 0xDC00 if the text starts with the escape of that half of a pair.
unsigned SurrogateAt(std::string_view text) {
  unsigned unit = 0;
  if (!text.starts_with("\\u") || text.size() < kEscapeSize) return 0;
  std::from_chars(&text[2], text.substr(0, kEscapeSize).end(), unit, 16);
  return (unit & 0xF800U) == 0xD800 ? unit & 0xFC00U : 0;
}

// Each takes from the start of `rest`, and gives what is to stand in its place.
std::string_view TakeEscape(std::string_view& rest) {
  const unsigned half = SurrogateAt(rest);
  const bool paired = half == 0xD800 && SurrogateAt(rest.substr(kEscapeSize)) == 0xDC00;
  const size_t size = half == 0 ? 2 : kEscapeSize * (paired ? 2 : 1);
  const std::string_view escape = rest.substr(0, size);
  rest.remove_prefix(escape.size());
  return half == 0 || paired ? escape : "\\ufffd";
}

std::string TakeNumber(std::string_view& rest, bool& rounded) {
  const std::string_view number = rest.substr(0, rest.find_first_not_of("0123456789+-.eE"));
  rest.remove_prefix(number.size());
  int64_t value = 0;
  const auto [end, error] = std::from_chars(number.begin(), number.end(), value);
  if (end != number.end() || error != std::errc::result_out_of_range) return std::string(number);
  rounded = true;
  return std::string(number) + ".0";
}

std::string Mend(std::string_view rest, bool& rounded) {
  std::string text;
  bool in_string = false;
  while (!rest.empty()) {
    const char first = rest.front();
    if (in_string && first == '\\') {
      text += TakeEscape(rest);
    } else if (!in_string && (first == '-' || (first >= '0' && first <= '9'))) {
      text += TakeNumber(rest, rounded);
    } else {
      in_string = in_string != (first == '"');
      text += first;
      rest.remove_prefix(1);
    }
  }
  return text;
}

}  // namespace

Result<Json> ParseServerMessage(const Line& line) {
  Result<Json> strict = line.Parse();
  if (strict.ok() || line.too_long) return strict;
  bool rounded = false;
  Result<Json> mended = Json::Parse(Mend(line.text, rounded));
  if (!mended.ok() || (rounded && (*mended)["result"]["tools"].array() == nullptr)) return strict;
  return mended;
}

std::optional<Json> AnswerServer(const Json& message) {
  const Json* id = message.Find("id");
  if (id == nullptr || message.Find("method") == nullptr) return std::nullopt;
  if (message["method"].StringOr("") == "ping") return Response(*id, Json::Object());
  return ErrorResponse(*id, RpcCode::kNoSuchMethod, "this client has only ping");
}

}  // namespace stockade::mcp
