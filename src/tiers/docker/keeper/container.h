// One container, from its creation to its end. Another removes it: see janitor.h.
#ifndef STOCKADE_TIERS_DOCKER_KEEPER_CONTAINER_H_
#define STOCKADE_TIERS_DOCKER_KEEPER_CONTAINER_H_

#include <optional>
#include <string>
#include <utility>

#include "base/fd.h"
#include "base/json.h"
#include "base/result.h"
#include "engine/engine.h"
#include "tiers/docker/keeper/janitor.h"

namespace stockade::docker {

class Container {
 public:
  // `volumes` are requests for those that it needs.
  Container(const engine::Engine& engine, Janitor& janitor, std::string name,
            Json::Array volumes = {})
      : engine_(engine), janitor_(janitor), name_(std::move(name)), volumes_(std::move(volumes)) {}

  const engine::Engine& engine() const { return engine_; }
  const std::string& name() const { return name_; }

  Status Create(const Json& request);
  Result<Json> Inspect() const;
  Status Start();

  // Once it is started: its streams, as Engine::Attach gives them.
  int streams() const { return streams_.first.get(); }
  const std::string& early_output() const { return streams_.second; }
  // Once those have ended: "exited with code 1", "was killed".
  Result<std::string> AwaitEnd();

 private:
  const engine::Engine& engine_;
  Janitor& janitor_;
  std::string name_;
  Json::Array volumes_;
  std::pair<Fd, std::string> streams_;
  std::optional<engine::Exchange> end_;
};

}  // namespace stockade::docker

#endif  // STOCKADE_TIERS_DOCKER_KEEPER_CONTAINER_H_
