// What the supervisor says about the sandbox before its first run.
#ifndef STOCKADE_AGENT_SETTINGS_H_
#define STOCKADE_AGENT_SETTINGS_H_

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/result.h"
#include "wire/message.h"

namespace stockade::agent {

struct Settings {
  // Reads the head of Configure.
  Status Configure(std::string_view head);
  // Searches the guest's PATH, unless `name` has a slash. Empty if there is no such program.
  std::string FindProgram(const std::string& name) const;

  std::string python;  // Each is empty if the image has none.
  std::string node;
  std::vector<std::string> preload;
  std::string snapshot;                  // Of a Python that has imported those, if there is one.
  bool zygote = false;                   // Whether this sandbox is there to make one.
  std::vector<std::string> environment;  // NAME=VALUE.
  std::string path;
  size_t output_limit = 0;
  std::vector<std::string> writable_mounts;
  Json network;
  Json copies;
  Json guard;
  std::optional<Message> setup;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_SETTINGS_H_
