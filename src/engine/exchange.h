// One HTTP request to a container engine, and its answer, on a connection of their own. It blocks.
#ifndef STOCKADE_ENGINE_EXCHANGE_H_
#define STOCKADE_ENGINE_EXCHANGE_H_

#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/clock.h"
#include "base/fd.h"
#include "base/result.h"

namespace stockade::engine {

// An engine that has been silent for this long is pinged, and then has kPingLimit to answer. So a
// frozen one is found out soon, while a busy one gets all of a call's limit.
inline constexpr Duration kQuietSpell = std::chrono::seconds(5);
inline constexpr Duration kPingLimit = std::chrono::seconds(10);

struct Address {
  std::string socket;
  // Unless it is -1: when this descriptor hangs up, every wait fails with kClosed.
  int lifeline = -1;
};

Status Ping(const Address& address);

// Failures are kTierUnavailable, and name the socket.
class Exchange {
 public:
  // `headers` are whole lines. `limit` bounds each wait for the engine, not their sum.
  static Result<Exchange> Open(const Address& address, std::string_view method,
                               std::string_view target, std::string_view headers, Duration limit);

  Exchange(Exchange&&) noexcept;
  ~Exchange();

  Status Send(std::string_view bytes);
  // For a chunked body, which an empty chunk ends.
  Status SendChunk(std::string_view bytes);

  Result<int> ReadStatus();
  // The next part of the body, or nothing at its end.
  Result<std::string> ReadSome();
  Result<std::string> ReadRest();

  // In place of the body: the socket, and what has been read beyond the head.
  std::pair<Fd, std::string> Hijack() &&;

 private:
  struct Parser;

  Exchange(Address address, Duration limit);
  Status Connect();
  Status Await(short events) const;
  Status Parse();
  Failure Broken(std::string_view how) const;

  Address address_;
  Duration limit_;
  Fd socket_;
  std::string unparsed_;
  std::unique_ptr<Parser> parser_;
};

}  // namespace stockade::engine

#endif  // STOCKADE_ENGINE_EXCHANGE_H_
