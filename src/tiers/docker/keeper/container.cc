#include "tiers/docker/keeper/container.h"

#include <csignal>

#include "base/text.h"

namespace stockade::docker {

Status Container::Create(const Json& request) {
  janitor_.Tell(Janitor::News::kCreating, name_);
  // Podman would make a missing one on its disk, without a size or labels.
  for (const Json& volume : volumes_) {
    STOCKADE_CHECK(engine_.Require("create a volume", "POST", "/volumes/create", volume));
  }
  STOCKADE_TRY(const engine::Answer answer,
               engine_.Call("POST", "/containers/create?name=" + name_, request));
  janitor_.Tell(Janitor::News::kAnswered, name_);
  return answer.ok() ? Status() : answer.Refusal("create the container");
}

Result<Json> Container::Inspect() const {
  return engine_.Require("inspect the container", "GET", Concat("/containers/", name_, "/json"));
}

Status Container::Start() {
  // Asked now, since the engine forgets a container as soon as it ends.
  STOCKADE_TRY(engine::Exchange end,
               engine::Exchange::Open(engine_.address(), "POST",
                                      Concat("/containers/", name_, "/wait?condition=next-exit"),
                                      "Content-Length: 0\r\n", engine::kPingLimit));
  end_.emplace(std::move(end));
  STOCKADE_TRY(streams_, engine_.Attach(name_));
  STOCKADE_CHECK(
      engine_.Require("start the container", "POST", Concat("/containers/", name_, "/start")));
  return {};
}

Result<std::string> Container::AwaitEnd() {
  STOCKADE_CHECK(end_->ReadStatus());
  STOCKADE_TRY(const std::string body, end_->ReadRest());
  const Result<Json> answer = Json::Parse(body);
  const int64_t code = answer.ok() ? (*answer)["StatusCode"].IntegerOr(-1) : -1;
  if (code == 128 + SIGKILL) return "was killed, from outside or for want of memory";
  return code < 0 ? "ended" : Concat("exited with code ", code);
}

}  // namespace stockade::docker
