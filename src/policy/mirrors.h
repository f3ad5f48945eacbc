// Finds where the host's own package clients fetch from, by asking them.
#ifndef STOCKADE_POLICY_MIRRORS_H_
#define STOCKADE_POLICY_MIRRORS_H_

#include <string>
#include <utility>
#include <vector>

#include "base/result.h"
#include "policy/surroundings.h"
#include "policy/url.h"

namespace stockade {

struct ClientSetup {
  struct Mirror {
    Url url;
    std::string authorization;  // In place of the URL's own login.
  };

  // Adds it if it is an http or https URL, and gives it back without its login. Otherwise empty.
  std::string Add(std::string_view text);

  std::vector<Mirror> mirrors;
  std::string authority_file;
  std::vector<std::string> login_files;
  std::vector<std::pair<std::string, std::string>> guest_variables;
  std::vector<std::string> apt_sources;
};

Result<ClientSetup> AskPip(const Surroundings& surroundings);
Result<ClientSetup> AskNpm(const Surroundings& surroundings);
Result<ClientSetup> AskApt(const Surroundings& surroundings);

}  // namespace stockade

#endif  // STOCKADE_POLICY_MIRRORS_H_
