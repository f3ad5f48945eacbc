#include "tiers/docker/keeper/relay.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <utility>

#include "base/text.h"

namespace stockade::docker {
namespace {

constexpr size_t kHeaderSize = 8;
constexpr size_t kMaxErrors = 1000;
constexpr Duration kStartLimit = std::chrono::seconds(60);

// Each of these two is false once the other side has gone.
bool Receive(int socket, std::string& bytes) {
  std::array<char, size_t{128} << 10U> buffer;  // NOLINT(*-member-init): only what is read is used.
  const ssize_t count = recv(socket, buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count > 0) bytes.append(buffer.data(), static_cast<size_t>(count));
  return count > 0 || (count < 0 && errno == EAGAIN);
}

bool Send(int socket, std::string& bytes) {
  if (bytes.empty()) return true;
  const ssize_t count = send(socket, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count > 0) bytes.erase(0, static_cast<size_t>(count));
  return count > 0 || errno == EAGAIN;
}

// Nothing more is read while what came last is unsent, so neither side can fill our memory.
pollfd Wait(int socket, const std::string& from_it, const std::string& for_it) {
  const auto events =
      static_cast<short>((from_it.empty() ? POLLIN : 0) | (for_it.empty() ? 0 : POLLOUT));
  return {events == 0 ? -1 : socket, events};
}

}  // namespace

void Demultiplexer::Take(std::string_view bytes) {
  while (!bytes.empty()) {
    const std::string_view part = bytes.substr(0, left_ > 0 ? left_ : kHeaderSize - header_.size());
    bytes.remove_prefix(part.size());
    if (left_ > 0) {
      left_ -= static_cast<uint32_t>(part.size());
      if (is_output_) output += part;
      has_spoken = has_spoken || is_output_;
      if (!is_output_) errors += part.substr(0, kMaxErrors - errors.size());
    } else if (header_.append(part).size() == kHeaderSize) {
      is_output_ = header_[0] == STDOUT_FILENO;
      for (const unsigned char byte : header_.substr(4)) left_ = (left_ << 8U) | byte;
      header_.clear();
    }
  }
}

Result<std::string> Relay(const engine::Address& address, int channel, int container,
                          std::string_view early, const std::function<Status()>& on_up) {
  const Failure closed{ErrorCode::kClosed, "the sandbox was closed"};
  constexpr auto kQuiet = std::chrono::ceil<std::chrono::milliseconds>(engine::kQuietSpell);
  std::string input;
  Demultiplexer streams;
  streams.Take(early);
  bool up = false;
  const Instant started = Clock().Now();
  for (Instant heard = started;;) {
    std::array<pollfd, 3> waits = {Wait(channel, input, streams.output),
                                   Wait(container, streams.output, input),
                                   {address.lifeline, POLLRDHUP}};
    if (TEMP_FAILURE_RETRY(poll(waits.data(), waits.size(), kQuiet.count())) < 0) {
      return ErrnoFailure(ErrorCode::kInternal, "cannot wait for the container");
    }
    if (waits[2].revents != 0) return closed;
    if (waits[0].revents != 0 && input.empty() && !Receive(channel, input)) return closed;
    if (waits[1].revents != 0 && streams.output.empty()) {
      std::string frames;
      if (!Receive(container, frames)) return std::move(streams.errors);
      streams.Take(frames);
      if (!frames.empty()) heard = Clock().Now();
    }
    if (!Send(container, input)) input.clear();  // Its last words are still to be read.
    if (streams.has_spoken && !std::exchange(up, true)) STOCKADE_CHECK(on_up());
    if (!Send(channel, streams.output)) return closed;
    if (!streams.has_spoken && Clock().Now() - started >= kStartLimit) {
      return Failure{ErrorCode::kTierUnavailable, "the container said nothing for a minute"};
    }
    if (Clock().Now() - heard >= kQuiet) {
      STOCKADE_CHECK(engine::Ping(address));
      heard = Clock().Now();
    }
  }
}

Result<std::string> ReadLine(const engine::Address& address, int container,
                             std::string_view early) {
  constexpr int kLimit = 60'000;
  Demultiplexer streams;
  for (std::string frames(early);;) {
    streams.Take(std::exchange(frames, {}));
    if (const size_t end = streams.output.find('\n'); end != std::string::npos) {
      return streams.output.substr(0, end);
    }
    std::array<pollfd, 2> waits = {{{container, POLLIN}, {address.lifeline, POLLRDHUP}}};
    if (TEMP_FAILURE_RETRY(poll(waits.data(), waits.size(), kLimit)) <= 0) {
      return Failure{ErrorCode::kTierUnavailable, "a container said nothing for a minute"};
    }
    if (waits[1].revents != 0) return Failure{ErrorCode::kClosed, "the sandbox was closed"};
    if (!Receive(container, frames)) {
      return Failure{ErrorCode::kTierUnavailable,
                     Concat("a container ended at its start: ", Trim(streams.errors))};
    }
  }
}

}  // namespace stockade::docker
