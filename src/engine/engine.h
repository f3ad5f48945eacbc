// A blocking client of the Engine API, which Docker and Podman serve. Every call has a time limit.
#ifndef STOCKADE_ENGINE_ENGINE_H_
#define STOCKADE_ENGINE_ENGINE_H_

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/fd.h"
#include "base/json.h"
#include "base/result.h"
#include "engine/exchange.h"

namespace stockade::engine {

struct Answer {
  int status = 0;
  Json body;  // Null if it is no JSON.

  bool ok() const { return status / 100 == 2; }
  // "the container engine cannot WHAT: ITS REASON", as kTierUnavailable.
  Failure Refusal(std::string_view what) const;
};

// For a value in a query.
std::string Escape(std::string_view text);

class Engine {
 public:
  using Sink = std::function<Status(std::string_view)>;

  explicit Engine(Address address) : address_(std::move(address)) {}

  const Address& address() const { return address_; }

  // Fails only if there is no answer.
  Result<Answer> Call(std::string_view method, std::string_view target,
                      const Json& body = {}) const;
  // Fails for a refusal too. `what` is for that: "start the container".
  Result<Json> Require(std::string_view what, std::string_view method, std::string_view target,
                       const Json& body = {}) const;

  // A container's three streams, as Exchange::Hijack gives them. Its output comes in frames.
  Result<std::pair<Fd, std::string>> Attach(std::string_view container) const;

  // Without credentials. A name without a tag or digest means `latest`.
  Status Pull(std::string_view name) const;
  // Nothing if the engine does not have it.
  Result<std::optional<Json>> InspectImage(std::string_view name) const;
  // Writes the archive that `docker save` would.
  Status Save(std::string_view name, int fd) const;
  // Makes an image of one layer, from the tar archive that `write` gives to its sink. `change` is a
  // line of a Dockerfile.
  Status Import(std::string_view name, std::string_view change,
                const std::function<Status(const Sink&)>& write) const;

 private:
  Address address_;
};

}  // namespace stockade::engine

#endif  // STOCKADE_ENGINE_ENGINE_H_
