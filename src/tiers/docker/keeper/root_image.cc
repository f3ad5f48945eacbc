#include "tiers/docker/keeper/root_image.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <optional>
#include <utility>

#include "base/text.h"
#include "tiers/docker/keeper/errands.h"
#include "tiers/docker/keeper/layout.h"
#include "tiers/docker/keeper/name_files.h"
#include "tiers/docker/keeper/pack.h"
#include "tiers/docker/keeper/request.h"

namespace stockade::docker {
namespace {

using engine::Engine;

constexpr Duration kTurnLimit = std::chrono::minutes(10);

// Keeps sandboxes that start together from all packing the same root. It saves work, and no more.
Result<Fd> TakeTurn(const Order& order, const Layout& layout, int lifeline) {
  const std::string path = Concat(order.cache, '/', layout.image.back());
  Fd lock(order.cache.empty() ? -1 : open(path.c_str(), O_CREAT | O_CLOEXEC, 0600));
  const Instant end = Clock().Now() + kTurnLimit;
  while (flock(lock.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && Clock().Now() < end) {
    if (pollfd wait{lifeline, POLLRDHUP}; poll(&wait, 1, 20) > 0) {
      return Failure{ErrorCode::kClosed, "the sandbox was closed"};
    }
  }
  return lock;
}

// gVisor, which may be the default, makes up its own numbers for files.
std::string PlainRuntime(const Json& info) {
  const bool has_runc =
      info["DefaultRuntime"] != "crun" && info["Runtimes"].Find("runc") != nullptr;
  return has_runc ? "runc" : "";
}

Result<Json> Describe(const Engine& engine) {
  return engine.Require("describe itself", "GET", "/info");
}

Status CheckRuntime(const Order& order, const Json& info) {
  const Json::Object* known = info["Runtimes"].object();
  if (known == nullptr || info["Runtimes"].Find(order.runtime) != nullptr) {
    return {};
  }
  std::string names;
  for (const auto& [name, settings] : *known) names += Concat(names.empty() ? "" : ", ", name);
  return Failure{ErrorCode::kTierUnavailable,
                 Concat("the container engine has no runtime \"", order.runtime, "\", only ", names,
                        ": correct docker.runtime, or register it under \"runtimes\" in "
                        "daemon.json (`runsc install` does that for gVisor)")};
}

// Whether a container has a loopback though the engine sets up no network. Podman always sets one
// up, and gVisor copies the engine's unless it is told to make its own.
Result<bool> HasOwnLoopback(const Engine& engine, const Order& order) {
  if (order.runtime.empty()) return !order.podman;
  STOCKADE_TRY(const Json info, Describe(engine));
  STOCKADE_CHECK(CheckRuntime(order, info));
  const Json::Array* flags = info["Runtimes"][order.runtime]["runtimeArgs"].array();
  return flags != nullptr && std::ranges::count(*flags, Json("--network=none")) > 0;
}

// The layout whose image the engine has, if any.
Result<std::optional<Layout>> FindImage(const Engine& engine, const Layout& bound,
                                        const jail::Spec& spec, const Order& order) {
  STOCKADE_TRY(std::optional<Json> found, engine.InspectImage(bound.image));
  if (found) return std::optional(bound);
  Layout packed = Layout::Packed(spec.steps, order.stamp);
  STOCKADE_TRY(found, engine.InspectImage(packed.image));
  return found ? std::optional(std::move(packed)) : std::nullopt;
}

Result<Layout> ProvideImage(Container& errand, const jail::Spec& spec, const Order& order) {
  const Engine& engine = errand.engine();
  STOCKADE_TRY(const bool own_loopback, HasOwnLoopback(engine, order));
  const Layout bound =
      Layout::Bound(spec.steps, NameFiles(spec.steps, own_loopback ? order.cache : ""));
  STOCKADE_TRY(std::optional<Layout> found, FindImage(engine, bound, spec, order));
  if (found) return *std::move(found);

  STOCKADE_TRY(const Json info, Describe(engine));
  STOCKADE_TRY(const Fd turn, TakeTurn(order, bound, engine.address().lifeline));
  STOCKADE_TRY(found, FindImage(engine, bound, spec, order));
  if (found) return *std::move(found);
  STOCKADE_TRY(const bool binds, SeesOurFiles(errand, spec, bound, PlainRuntime(info)));
  Layout layout = binds ? bound : Layout::Packed(spec.steps, order.stamp);
  STOCKADE_CHECK(Import(engine, layout));
  return layout;
}

}  // namespace

Result<bool> CreateWithRoot(Container& container, Container& errand, const jail::Spec& spec,
                            const Order& order) {
  STOCKADE_TRY(const Layout layout, ProvideImage(errand, spec, order));
  STOCKADE_CHECK(container.Create(SandboxRequest(spec, order, layout, container.name())));
  return !layout.packed;
}

}  // namespace stockade::docker
