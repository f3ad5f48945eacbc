// Carries the channel between the supervisor and a container's attached streams.
#ifndef STOCKADE_TIERS_DOCKER_KEEPER_RELAY_H_
#define STOCKADE_TIERS_DOCKER_KEEPER_RELAY_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "engine/exchange.h"

namespace stockade::docker {

// Takes a container's output apart. The engine puts a header of eight bytes before each piece.
class Demultiplexer {
 public:
  void Take(std::string_view bytes);

  std::string output;
  std::string errors;       // Only the start of them.
  bool has_spoken = false;  // On its output.

 private:
  std::string header_;
  uint32_t left_ = 0;
  bool is_output_ = false;
};

// Returns when the container's streams end, with what it wrote to its standard error. Fails with
// kClosed when the channel or the lifeline ends first, and otherwise if the engine is frozen.
// `on_up` is called once, before the container's first output is passed on.
Result<std::string> Relay(const engine::Address& address, int channel, int container,
                          std::string_view early, const std::function<Status()>& on_up);

// The first line that a container writes. If it ends before, the failure has its last words.
Result<std::string> ReadLine(const engine::Address& address, int container, std::string_view early);

}  // namespace stockade::docker

#endif  // STOCKADE_TIERS_DOCKER_KEEPER_RELAY_H_
