// The heads of HTTP/1 messages. Failures are kInvalid.
#ifndef STOCKADE_EGRESS_HTTP_MESSAGE_H_
#define STOCKADE_EGRESS_HTTP_MESSAGE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "policy/network.h"

namespace stockade {

constexpr size_t kMaxHeadSize = 64 << 10;
// Marks a reply as Stockade's own. No server's reply keeps it.
constexpr std::string_view kRefusalHeader = "X-Stockade-Error";

struct HttpHead {
  // Names are given in lower case, and match in any.
  std::vector<std::string_view> Values(std::string_view name) const;
  // The members of a header's comma-separated lists, in lower case.
  std::vector<std::string> Tokens(std::string_view name) const;
  bool Lists(std::string_view name, std::string_view token) const;
  void Remove(std::string_view name);
  // All that speaks of one connection or of the framing, which the next hop is told anew.
  void RemoveHopHeaders();
  bool KeepsAlive() const;

  std::string method;  // Of a request.
  std::string target;
  int status = 0;  // Of a reply.
  std::string reason;
  bool old_version = false;  // HTTP/1.0
  HttpHeaders headers;
  std::optional<uint64_t> length;  // Of the body, if it is known ahead.
};

// Some servers read "X_Key" as "X-Key", so names are compared in this form.
std::string FoldHeaderName(std::string_view name);
bool IsToken(std::string_view text);
bool IsHeaderValue(std::string_view text);

// The first line, the headers and the empty line.
std::string WriteHead(std::string_view first_line, const HttpHeaders& headers);
// The chunk of no bytes ends a body.
std::string WriteChunk(std::string_view bytes);

struct HttpUrl {
  static Result<HttpUrl> Parse(std::string_view text);

  // As a Host header has it.
  std::string Authority() const;

  bool tls = false;
  Endpoint endpoint;
  RequestPath path;
};

}  // namespace stockade

#endif  // STOCKADE_EGRESS_HTTP_MESSAGE_H_
