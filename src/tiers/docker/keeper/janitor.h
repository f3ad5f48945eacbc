// A second process, which removes a sandbox's containers and volumes. A container is the engine's
// child, so nothing else would end it when the keeper is killed.
#ifndef STOCKADE_TIERS_DOCKER_KEEPER_JANITOR_H_
#define STOCKADE_TIERS_DOCKER_KEEPER_JANITOR_H_

#include <sys/types.h>

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "engine/engine.h"

namespace stockade::docker {

class Janitor {
 public:
  enum class News : char {
    kCreating,  // From here on that container may appear at any moment.
    kAnswered,  // It is there, or never will be.
    kStarted,   // It runs, and needs no other. Nobody waits for the engine now: the time to sweep.
  };

  Janitor(std::string engine_socket, std::vector<std::string> volumes)
      : engine_({std::move(engine_socket)}), volumes_(std::move(volumes)) {}

  // The process holds none of the supervisor's descriptors, so nobody waits for it.
  Status Start();
  void Tell(News news, const std::string& container);
  // Has it do its work, as it otherwise does when this process ends, and waits for that. If it has
  // been killed, this does the work itself.
  void Finish();

 private:
  void Serve();
  void ClearUp() const;

  engine::Engine engine_;
  std::vector<std::string> volumes_;
  std::map<std::string, News> containers_;  // Both processes keep the list.
  pid_t process_ = 0;
  Fd socket_;
};

}  // namespace stockade::docker

#endif  // STOCKADE_TIERS_DOCKER_KEEPER_JANITOR_H_
