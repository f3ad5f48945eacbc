#include "policy/url.h"

#include <algorithm>
#include <charconv>

#include "base/base64.h"
#include "base/text.h"

namespace stockade {

std::string DecodePercent(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    const std::string_view digits = text.substr(1, 2);
    uint8_t byte = 0;
    const bool escape = text[0] == '%' && digits.size() == 2 &&
                        std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end();
    decoded += escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(escape ? 3 : 1);
  }
  return decoded;
}

std::string EncodePercent(std::string_view text, std::string_view kept) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  constexpr std::string_view kMarks = "-._~";
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<uint8_t>(letter);
    if ((letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') ||
        (letter >= '0' && letter <= '9') || kMarks.find(letter) != std::string::npos ||
        kept.find(letter) != std::string::npos) {
      encoded += letter;
    } else {
      encoded += {'%', kDigits[byte / 16], kDigits[byte % 16]};
    }
  }
  return encoded;
}

Result<Url> Url::Parse(std::string_view text) {
  text = Trim(text);
  const size_t separator = text.find("://");
  if (separator == std::string::npos || EscapeForTerminal(text) != text) {
    return Failure{ErrorCode::kInvalid, "this is not a URL"};
  }
  Url url{.scheme = ToLower(text.substr(0, separator))};
  text.remove_prefix(separator + 3);

  std::string_view authority = text.substr(0, text.find_first_of("/?"));
  text.remove_prefix(authority.size());
  if (const size_t at = authority.rfind('@'); at != std::string::npos) {
    const size_t colon = std::min(authority.find(':'), at);
    url.user = DecodePercent(authority.substr(0, colon));
    if (colon < at) url.password = DecodePercent(authority.substr(colon + 1, at - colon - 1));
    authority.remove_prefix(at + 1);
  }
  url.authority = authority;
  url.path = text.substr(0, text.find('?'));
  url.query = text.substr(std::min(url.path.size() + 1, text.size()));
  return url;
}

Result<Endpoint> Url::HttpServer() const {
  if (scheme != "http" && scheme != "https") {
    return Failure{ErrorCode::kInvalid, "the URL must start with http:// or https://"};
  }
  Result<Endpoint> server = Endpoint::Parse(authority, scheme == "http" ? kHttpPort : kHttpsPort);
  if (server.ok()) return server;
  return Failure{ErrorCode::kInvalid, "the URL has no valid host and port"};
}

std::string Url::BasicLogin() const {
  if (user.empty() && password.empty()) return "";
  return Concat("Basic ", EncodeBase64(Concat(user, ':', password)));
}

std::string Url::Public() const { return Concat(scheme, "://", authority, path); }

}  // namespace stockade
