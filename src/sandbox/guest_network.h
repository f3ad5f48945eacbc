// How the programs of a Linux guest find the network, on whatever tier.
#ifndef STOCKADE_SANDBOX_GUEST_NETWORK_H_
#define STOCKADE_SANDBOX_GUEST_NETWORK_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "base/json.h"
#include "policy/policy.h"

namespace stockade {

struct GuestNetwork {
  static GuestNetwork Plan(const Policy& policy);

  Json settings;  // The "network" of the agent's Configure message.
  std::vector<std::pair<std::string, std::string>> variables;
  // Those of them that WASM guests get too, since they may read one before they move.
  std::vector<std::pair<std::string, std::string>> database_urls;
  std::vector<std::pair<std::string, std::string>> files;  // Paths, and their texts.
  std::vector<std::string> host_folders;                   // To be shown, if the host has them.
  // Where a packet filter is to send outward TCP. It is 0 if the policy grants nothing.
  uint16_t redirect_port = 0;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_GUEST_NETWORK_H_
