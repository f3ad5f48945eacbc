// What stockade-docker is told beyond a jail's spec, in which it is the first of the variables.
#ifndef STOCKADE_TIERS_DOCKER_KEEPER_ORDER_H_
#define STOCKADE_TIERS_DOCKER_KEEPER_ORDER_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace stockade::docker {

struct Order {
  static Result<Order> Parse(std::string_view text);
  std::string Dump() const;

  // Room for the copy of a mount.
  struct Volume {
    std::string store;
    std::string guest;  // Where it is shown as well, if anywhere.
    bool write = false;
    uint64_t size = 0;
    uint64_t names = 0;
  };

  std::string socket;
  std::string runtime;  // Empty for the engine's default.
  std::string stamp;    // See Environment.
  std::string cache;    // A folder of our own, if there is one.
  bool cpus_stated = false;
  bool podman = false;  // The keeper finds that out itself.
  std::vector<Volume> volumes;
  std::vector<std::string> mount_points;  // Folders to make in their stores beforehand.
};

}  // namespace stockade::docker

#endif  // STOCKADE_TIERS_DOCKER_KEEPER_ORDER_H_
