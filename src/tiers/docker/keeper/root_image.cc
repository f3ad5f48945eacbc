#include "tiers/docker/keeper/root_image.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>

#include "base/text.h"
#include "tiers/docker/keeper/errands.h"
#include "tiers/docker/keeper/layout.h"
#include "tiers/docker/keeper/request.h"

namespace stockade::docker {
namespace {

using engine::Engine;

constexpr Duration kTurnLimit = std::chrono::minutes(10);

// Keeps sandboxes that start together from all packing the same root. It saves work, and no more.
Result<Fd> TakeTurn(const Order& order, const Layout& layout, int lifeline) {
  const std::string path = Concat(order.locks, '/', layout.image.back());
  Fd lock(order.locks.empty() ? -1 : open(path.c_str(), O_CREAT | O_CLOEXEC, 0600));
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

Status CheckRuntime(const Order& order, const Json& info) {
  const Json::Object* known = info["Runtimes"].object();
  if (order.runtime.empty() || known == nullptr ||
      info["Runtimes"].Find(order.runtime) != nullptr) {
    return {};
  }
  std::string names;
  for (const auto& [name, settings] : *known) names += Concat(names.empty() ? "" : ", ", name);
  return Failure{ErrorCode::kTierUnavailable,
                 Concat("the container engine has no runtime \"", order.runtime, "\", only ", names,
                        ": correct docker.runtime, or register it under \"runtimes\" in "
                        "daemon.json (`runsc install` does that for gVisor)")};
}

}  // namespace

Result<bool> CreateWithRoot(Container& container, Container& errand, const jail::Spec& spec,
                            const Order& order) {
  const Engine& engine = container.engine();
  const auto request = [&](const Layout& layout) {
    return SandboxRequest(spec, order, layout, container.name());
  };
  const Layout bound = Layout::Bound(spec.steps);
  const Result<bool> at_once = container.Create(request(bound));
  if (at_once.ok() && *at_once) return true;
  if (!at_once.ok() && order.runtime.empty()) return at_once.failure();
  const Layout packed = Layout::Packed(spec.steps, order.stamp);
  const Result<bool> copied = at_once.ok() ? container.Create(request(packed)) : at_once;
  if (copied.ok() && *copied) return false;

  STOCKADE_TRY(const Json info, engine.Require("describe itself", "GET", "/info"));
  STOCKADE_CHECK(CheckRuntime(order, info));
  if (!copied.ok()) return copied.failure();

  STOCKADE_TRY(const Fd turn, TakeTurn(order, bound, engine.address().lifeline));
  for (const Layout* layout : {&bound, &packed}) {
    STOCKADE_TRY(const bool made_meanwhile, container.Create(request(*layout)));
    if (made_meanwhile) return layout == &bound;
  }
  STOCKADE_TRY(const bool binds, SeesOurFiles(errand, spec, bound, PlainRuntime(info)));
  const Layout& layout = binds ? bound : packed;
  STOCKADE_CHECK(container.ImportAndCreate(layout, request(layout)));
  return binds;
}

}  // namespace stockade::docker
