#include "engine/exchange.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <limits>

#include "base/text.h"
#include "base/units.h"

namespace stockade::engine {
namespace {

namespace http = boost::beast::http;

constexpr size_t kMaxAnswer = size_t{64} << 20U;

}  // namespace

struct Exchange::Parser : http::response_parser<http::string_body> {};

Status Ping(const Address& address) {
  STOCKADE_TRY(Exchange exchange, Exchange::Open(address, "GET", "/_ping", "", kPingLimit));
  STOCKADE_CHECK(exchange.ReadStatus());
  return {};
}

Exchange::Exchange(Address address, Duration limit)
    : address_(std::move(address)), limit_(limit), parser_(std::make_unique<Parser>()) {
  parser_->body_limit(std::numeric_limits<uint64_t>::max());
}
Exchange::Exchange(Exchange&&) noexcept = default;
Exchange::~Exchange() = default;

Result<Exchange> Exchange::Open(const Address& address, std::string_view method,
                                std::string_view target, std::string_view headers, Duration limit) {
  Exchange exchange(address, limit);
  STOCKADE_CHECK(exchange.Connect());
  // Without a version in the path, each engine speaks its own. No one version suits them all.
  STOCKADE_CHECK(
      exchange.Send(Concat(method, ' ', target, " HTTP/1.1\r\nHost: engine\r\n", headers, "\r\n")));
  return exchange;
}

Status Exchange::Connect() {
  sockaddr_un name{.sun_family = AF_UNIX};
  if (address_.socket.size() >= sizeof name.sun_path) return Broken("has too long a path");
  std::ranges::copy(address_.socket, name.sun_path);
  socket_ = Fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // Connecting waits only while the engine's backlog is full.
  const timeval limit{.tv_sec = std::chrono::ceil<std::chrono::seconds>(kPingLimit).count()};
  if (!socket_.valid() ||
      setsockopt(socket_.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) != 0 ||
      TEMP_FAILURE_RETRY(connect(socket_.get(), reinterpret_cast<sockaddr*>(&name), sizeof name)) !=
          0) {
    const char* fix = errno == EACCES ? "join the group that owns the socket" : "start it";
    return Broken(Concat("cannot be reached (", std::strerror(errno), "): ", fix,
                         ", or set DOCKER_HOST to another"));
  }
  return {};
}

Status Exchange::Await(short events) const {
  const bool may_ping = limit_ > kPingLimit;
  for (Duration left = limit_; left > Duration::zero();) {
    const Duration spell = may_ping ? std::min(left, kQuietSpell) : left;
    std::array<pollfd, 2> waits = {{{socket_.get(), events}, {address_.lifeline, POLLRDHUP}}};
    const auto wait = static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(spell).count());
    if (TEMP_FAILURE_RETRY(poll(waits.data(), waits.size(), wait)) < 0) {
      return ErrnoFailure(ErrorCode::kInternal, "cannot wait for the container engine");
    }
    if (waits[1].revents != 0) return Failure{ErrorCode::kClosed, "the caller has gone"};
    if (waits[0].revents != 0) return {};
    left -= spell;
    if (may_ping) STOCKADE_CHECK(Ping(address_));
  }
  return Broken(Concat("did not answer in ", FormatDuration(limit_), ": restart it"));
}

Status Exchange::Send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0) {
      bytes.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EAGAIN) {
      STOCKADE_CHECK(Await(POLLOUT));
    } else {
      return Broken("hung up: see whether it is still running");
    }
  }
  return {};
}

Status Exchange::SendChunk(std::string_view bytes) {
  std::array<char, 16> digits{};
  char* end = std::to_chars(digits.begin(), digits.end(), bytes.size(), 16).ptr;
  return Send(Concat(std::string_view(digits.data(), end), "\r\n", bytes, "\r\n"));
}

// Gets at least one step further.
Status Exchange::Parse() {
  for (boost::beast::error_code error;; error.clear()) {
    if (!unparsed_.empty()) {
      const size_t used =
          parser_->put(boost::asio::const_buffer(unparsed_.data(), unparsed_.size()), error);
      unparsed_.erase(0, used);
      if (error && error != http::error::need_more) {
        return Broken("does not speak HTTP: see whether that is an engine's socket");
      }
      if (!error || used > 0) return {};
    }
    STOCKADE_CHECK(Await(POLLIN));
    std::array<char, 65536> buffer;  // NOLINT(*-member-init): only what is read is used.
    const ssize_t count = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count > 0) {
      unparsed_.append(buffer.data(), static_cast<size_t>(count));
    } else if (count == 0 && parser_->is_header_done() && parser_->need_eof()) {
      parser_->put_eof(error);
      return {};
    } else if (count == 0 || errno != EAGAIN) {
      return Broken("hung up: see whether it is still running");
    }
  }
}

Result<int> Exchange::ReadStatus() {
  while (!parser_->is_header_done()) STOCKADE_CHECK(Parse());
  return static_cast<int>(parser_->get().result_int());
}

Result<std::string> Exchange::ReadSome() {
  std::string& body = parser_->get().body();
  while (body.empty() && !parser_->is_done()) STOCKADE_CHECK(Parse());
  return std::exchange(body, {});
}

Result<std::string> Exchange::ReadRest() {
  for (std::string all; all.size() <= kMaxAnswer;) {
    STOCKADE_TRY(const std::string part, ReadSome());
    if (part.empty()) return all;
    all += part;
  }
  return Broken("gave an answer without end");
}

std::pair<Fd, std::string> Exchange::Hijack() && {
  return {std::move(socket_), std::move(unparsed_)};
}

Failure Exchange::Broken(std::string_view how) const {
  return {ErrorCode::kTierUnavailable,
          Concat("the container engine at ", address_.socket, ' ', how)};
}

}  // namespace stockade::engine
