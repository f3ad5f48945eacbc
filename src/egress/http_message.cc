#include "egress/http_message.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>

#include "base/text.h"

namespace stockade {
namespace {

char Fold(char c) {
  if (c == '_') return '-';
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

bool IsNamed(std::string_view name, std::string_view wanted) {
  return std::ranges::equal(name, wanted, {}, Fold, Fold);
}

}  // namespace

std::vector<std::string_view> HttpHead::Values(std::string_view name) const {
  std::vector<std::string_view> values;
  for (const auto& header : headers) {
    if (header.first.size() == name.size() && ToLower(header.first) == name) {
      values.emplace_back(header.second);
    }
  }
  return values;
}

std::vector<std::string> HttpHead::Tokens(std::string_view name) const {
  std::vector<std::string> tokens;
  for (std::string_view rest : Values(name)) {
    while (!rest.empty()) {
      const std::string_view member = rest.substr(0, rest.find(','));
      if (!Trim(member).empty()) tokens.push_back(ToLower(Trim(member)));
      rest.remove_prefix(std::min(rest.size(), member.size() + 1));
    }
  }
  return tokens;
}

bool HttpHead::Lists(std::string_view name, std::string_view token) const {
  return std::ranges::count(Tokens(name), token) > 0;
}

void HttpHead::Remove(std::string_view name) {
  std::erase_if(headers, [name](const auto& header) { return IsNamed(header.first, name); });
}

void HttpHead::RemoveHopHeaders() {
  const std::vector<std::string> listed = Tokens("connection");
  if (!listed.empty()) {
    const std::set<std::string> names(listed.begin(), listed.end());
    std::erase_if(headers,
                  [&](const auto& header) { return names.contains(ToLower(header.first)); });
  }
  for (const std::string_view name :
       {"connection", "content-length", "http2-settings", "keep-alive", "proxy-authenticate",
        "proxy-authorization", "proxy-connection", "te", "trailer", "transfer-encoding",
        "upgrade"}) {
    Remove(name);
  }
}

bool HttpHead::KeepsAlive() const {
  if (Lists("connection", "close")) return false;
  return !old_version || Lists("connection", "keep-alive");
}

std::string FoldHeaderName(std::string_view name) {
  std::string folded(name);
  std::ranges::transform(folded, folded.begin(), Fold);
  return folded;
}

bool IsToken(std::string_view text) {
  constexpr std::string_view kSeparators = "\"(),/:;<=>?@[\\]{}";
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return c > ' ' && c < '\x7f' && kSeparators.find(c) == std::string_view::npos;
  });
}

bool IsHeaderValue(std::string_view text) {
  return std::ranges::all_of(text,
                             [](unsigned char c) { return c == '\t' || (c >= ' ' && c != 0x7f); });
}

std::string WriteHead(std::string_view first_line, const HttpHeaders& headers) {
  std::string text = Concat(first_line, "\r\n");
  for (const auto& [name, value] : headers) {
    text.append(name).append(": ").append(value).append("\r\n");
  }
  return text.append("\r\n");
}

std::string WriteChunk(std::string_view bytes) {
  std::array<char, 16> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), bytes.size(), 16).ptr;
  std::string chunk;
  chunk.reserve(digits.size() + bytes.size() + 4);
  chunk.append(digits.data(), end).append("\r\n").append(bytes).append("\r\n");
  return chunk;
}

Result<HttpUrl> HttpUrl::Parse(std::string_view text) {
  const size_t colon = text.find("://");
  const std::string scheme = ToLower(text.substr(0, colon));
  if (colon == std::string_view::npos || (scheme != "http" && scheme != "https")) {
    return Failure{ErrorCode::kInvalid, "the URL must start with http:// or https://"};
  }
  text = text.substr(0, text.find('#')).substr(colon + 3);
  const std::string_view authority = text.substr(0, text.find_first_of("/?"));
  if (authority.find('@') != std::string_view::npos) {
    return Failure{ErrorCode::kInvalid,
                   "the URL holds a user name: send an Authorization header instead"};
  }
  text.remove_prefix(authority.size());

  HttpUrl url{.tls = scheme == "https"};
  STOCKADE_TRY(url.endpoint, Endpoint::Parse(authority, url.tls ? kHttpsPort : kHttpPort));
  STOCKADE_TRY(url.path, RequestPath::Parse(Concat(text.starts_with('/') ? "" : "/", text)));
  return url;
}

std::string HttpUrl::Authority() const {
  const bool usual = endpoint.port == (tls ? kHttpsPort : kHttpPort);
  return usual ? endpoint.host.InUrl() : endpoint.ToString();
}

}  // namespace stockade
