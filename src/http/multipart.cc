#include "http/multipart.h"

#include <cstring>

#include "base/text.h"

namespace stockade::http {
namespace {

constexpr size_t kMaxParts = 10'000;
constexpr size_t kMaxPartHead = 16 << 10;

Failure Malformed(std::string_view why) {
  return {ErrorCode::kInvalid, Concat("malformed form: ", why)};
}

// In linear time, whatever the bytes.
size_t Find(std::string_view text, std::string_view part) {
  const void* found = memmem(text.data(), text.size(), part.data(), part.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

// Takes a plain or a quoted value off the text.
std::string TakeValue(std::string_view& text) {
  std::string value;
  const bool quoted = text.starts_with('"');
  for (text.remove_prefix(quoted ? 1 : 0); !text.empty(); text.remove_prefix(1)) {
    if (text.front() == (quoted ? '"' : ';')) break;
    if (quoted && (text.starts_with("\\\"") || text.starts_with("\\\\"))) text.remove_prefix(1);
    value += text.front();
  }
  // Browsers, and the clients that follow them, write a quote so.
  for (size_t at = 0; (at = value.find("%22", at)) != std::string::npos;)
    value.replace(at, 3, "\"");
  return value;
}

// Of a header such as `form-data; name="file"`.
std::string Parameter(std::string_view header, std::string_view name) {
  while (true) {
    const size_t start = header.find(';');
    const size_t sign = header.find('=', start);
    if (sign == std::string_view::npos) return "";
    const std::string key = ToLower(Trim(header.substr(start + 1, sign - start - 1)));
    header.remove_prefix(sign + 1);
    std::string value = TakeValue(header);
    if (key == name) return value;
  }
}

// `text` starts with the line end after a boundary.
Result<FormPart> ParsePart(std::string_view text) {
  const size_t end = text.substr(0, kMaxPartHead).find("\r\n\r\n");
  if (end == std::string_view::npos) return Malformed("a part has no head");
  FormPart part{.content = text.substr(end + 4)};
  for (const std::string_view line : Split(text.substr(0, end), '\n')) {
    if (!ToLower(line).starts_with("content-disposition:")) continue;
    part.name = Parameter(Trim(line), "name");
    part.file_name = Parameter(Trim(line), "filename");
  }
  return part;
}

}  // namespace

Result<std::vector<FormPart>> ParseForm(std::string_view content_type, std::string_view body) {
  const std::string boundary = Parameter(content_type, "boundary");
  if (!ToLower(content_type).starts_with("multipart/form-data") || boundary.empty()) {
    return Malformed("expected multipart/form-data, with a boundary");
  }
  const std::string mark = "\r\n--" + boundary;
  const size_t first = Find(body, std::string_view(mark).substr(2));
  if (first == std::string_view::npos) return Malformed("the body lacks its boundary");
  body.remove_prefix(first + mark.size() - 2);
  std::vector<FormPart> parts;
  while (!body.starts_with("--")) {
    const size_t end = Find(body, mark);
    if (end == std::string_view::npos) return Malformed("the last part does not end");
    if (parts.size() == kMaxParts) return Malformed(Concat("more than ", kMaxParts, " parts"));
    STOCKADE_TRY(parts.emplace_back(), ParsePart(body.substr(0, end)));
    body.remove_prefix(end + mark.size());
  }
  return parts;
}

}  // namespace stockade::http
