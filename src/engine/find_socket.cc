#include "engine/find_socket.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace stockade::engine {
namespace {

std::string Variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Result<std::string> PathOf(std::string_view variable, std::string_view address) {
  constexpr std::string_view kScheme = "unix://";
  if (address.starts_with(Concat(kScheme, '/'))) return std::string(address.substr(kScheme.size()));
  // The rest of the address may hold a password.
  return Failure{
      ErrorCode::kTierUnavailable,
      Concat(variable,
             " must name a Unix socket, as in unix:///run/docker.sock: Stockade reaches "
             "no engine over TCP or SSH. Unset it, or forward the socket with `ssh -L`")};
}

std::vector<std::string> UsualPlaces() {
  std::string session = Variable("XDG_RUNTIME_DIR");
  if (session.empty()) session = Concat("/run/user/", geteuid());
  std::vector<std::string> places = {"/var/run/docker.sock", "/run/docker.sock",
                                     session + "/docker.sock"};
  if (const std::string home = Variable("HOME"); !home.empty()) {
    places.push_back(home + "/.docker/desktop/docker.sock");
  }
  places.insert(places.end(), {session + "/podman/podman.sock", "/run/podman/podman.sock"});
  return places;
}

}  // namespace

Result<std::string> FindSocket() {
  for (const char* name : {"DOCKER_HOST", "CONTAINER_HOST"}) {
    if (const std::string address = Variable(name); !address.empty()) return PathOf(name, address);
  }
  std::string forbidden;
  for (const std::string& place : UsualPlaces()) {
    if (access(place.c_str(), W_OK) == 0) return place;
    if (forbidden.empty() && access(place.c_str(), F_OK) == 0) forbidden = place;
  }
  if (!forbidden.empty()) {
    return Failure{
        ErrorCode::kTierUnavailable,
        Concat("this user may not use the container engine at ", forbidden,
               ": join the group that owns it, or set DOCKER_HOST to a rootless engine")};
  }
  return Failure{ErrorCode::kTierUnavailable,
                 "no container engine was found: install and start Docker, run `systemctl --user "
                 "start podman.socket`, or set DOCKER_HOST to unix:// and the path of its socket"};
}

}  // namespace stockade::engine
