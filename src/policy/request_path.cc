#include "policy/request_path.h"

#include <algorithm>

#include "base/text.h"
#include "policy/url.h"

namespace stockade {
namespace {

constexpr size_t kMaxTarget = size_t{32} << 10U;
constexpr size_t kMaxMethod = 32;
constexpr int kMaxDecodings = 3;

// Some servers end a segment at an escaped slash, a backslash or a semicolon.
constexpr std::string_view kWithinSegment = "(?:[^/%;]|%[^25].|%2[^F]|%5[^C])*";

Failure Invalid(std::string message) { return {ErrorCode::kInvalid, std::move(message)}; }

// A delimiter stays as it came, escaped or not, as a server may tell the two apart.
std::string NormaliseEscapes(std::string_view path) {
  std::string normal;
  while (!path.empty()) {
    const std::string decoded = path[0] == '%' ? DecodePercent(path.substr(0, 3)) : "";
    const bool escape = decoded.size() == 1 && path.size() >= 3;
    normal +=
        escape ? EncodePercent(decoded) : EncodePercent(path.substr(0, 1), "/!$&'()*+,;=:@[]");
    path.remove_prefix(escape ? 3 : 1);
  }
  return normal;
}

std::string ResolveDots(std::string_view path) {
  const Names segments = Split(path.substr(1), '/');
  Names kept;
  for (const std::string_view segment : segments) {
    if (segment == ".." && !kept.empty()) kept.pop_back();
    if (segment != "." && segment != "..") kept.push_back(segment);
  }
  if (segments.back() == "." || segments.back() == "..") kept.emplace_back();
  return Concat('/', Join(kept, "/"));
}

std::string ToExpression(std::string_view glob) {
  std::string expression;
  while (!glob.empty()) {
    size_t taken = 1;
    if (glob.starts_with("/**/")) {
      expression += "(?:/.*)?";
      taken = 3;
    } else if (glob.starts_with("**")) {
      expression += ".*";
      taken = 2;
    } else if (glob[0] == '*') {
      expression += kWithinSegment;
    } else {
      if (std::string_view(".$()+[]").find(glob[0]) != std::string::npos) expression += '\\';
      expression += glob[0];
    }
    glob.remove_prefix(taken);
  }
  return expression;
}

}  // namespace

Result<std::string> ParseMethod(std::string_view text) {
  std::string method(text.substr(0, kMaxMethod + 1));
  for (char& letter : method) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  if (method.empty() || method.size() > kMaxMethod ||
      method.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-_") != std::string::npos) {
    return Invalid(Concat(Quoted(text), R"( is not a method such as "GET")"));
  }
  return method;
}

Result<RequestPath> RequestPath::Parse(std::string_view target) {
  if (target.size() > kMaxTarget) return Invalid("the path and query are longer than 32KiB");
  if (!target.starts_with('/')) return Invalid(Concat(Quoted(target), " does not start with /"));
  if (std::ranges::any_of(target,
                          [](unsigned char c) { return c <= ' ' || c == 0x7f || c == '#'; })) {
    return Invalid(Concat(Quoted(target), " holds a space, a control character or #"));
  }
  const std::string_view path = target.substr(0, target.find('?'));
  RequestPath parsed;
  parsed.path_ = ResolveDots(NormaliseEscapes(path));
  parsed.query_ = EncodePercent(target.substr(path.size()), R"(!"$%&'()*+,/:;<=>?@[\]^`{|})");
  return parsed;
}

bool RequestPath::IsAmbiguous() const {
  std::string text = path_;
  for (int i = 0; i < kMaxDecodings; ++i) text = DecodePercent(text);
  if (DecodePercent(text) != text || !IsUtf8(text)) return true;
  if (std::ranges::any_of(text, [](unsigned char letter) { return letter < ' '; })) return true;
  std::ranges::replace(text, '\\', '/');
  return std::ranges::any_of(Split(text, '/'), [](std::string_view segment) {
    const std::string_view name = Trim(segment.substr(0, segment.find_first_of(";?#")));
    return name == "." || name == "..";
  });
}

Result<PathPattern> PathPattern::Parse(std::string_view text) {
  std::string_view glob = Trim(text);
  std::string method;
  if (const size_t space = glob.find(' '); space != std::string::npos && !glob.starts_with('/')) {
    STOCKADE_TRY(method, ParseMethod(glob.substr(0, space)));
    glob = Trim(glob.substr(space));
  }
  STOCKADE_TRY(const RequestPath path, RequestPath::Parse(glob));
  if (!path.query().empty()) {
    return Invalid(Concat(Quoted(text), " has a query, but rules match the path alone"));
  }
  if (path.path() != NormaliseEscapes(glob) || path.IsAmbiguous()) {
    return Invalid(Concat(Quoted(text), " can match no request: write it without . and .."));
  }
  STOCKADE_TRY(Pattern pattern, Pattern::Compile(ToExpression(path.path())));
  return PathPattern(std::move(method), path.path(), std::move(pattern));
}

bool PathPattern::Matches(std::string_view method, const RequestPath& path) const {
  return (method_.empty() || method_ == method) && pattern_.MatchesWhole(path.path());
}

std::string PathPattern::ToString() const {
  return method_.empty() ? glob_ : Concat(method_, ' ', glob_);
}

}  // namespace stockade
