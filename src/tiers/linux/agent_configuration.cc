#include "tiers/linux/agent_configuration.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "environment/view.h"
#include "tiers/linux/guest_view.h"
#include "tiers/linux/limits.h"

namespace stockade {
namespace {

Json Variables(const Policy& policy, const Environment& environment, const GuestNetwork& network) {
  std::string path;
  for (const std::string& folder : environment.path) path += folder + ':';
  path += "/.stockade/bin";
  if (environment.image_root.empty()) path += Concat(':', environment::kSystemPath);
  Json variables = Json::Object{{"PATH", path},
                                {"HOME", kHome},
                                {"USER", "sandbox"},
                                {"LOGNAME", "sandbox"},
                                {"SHELL", environment.shell},
                                {"LANG", "C.UTF-8"},
                                // Without it, glibc looks for /etc/localtime at each mktime.
                                {"TZ", "UTC"}};
  // These libraries would start a thread for each of the host's CPUs.
  const std::string threads = Concat(GuestCpuCount(policy.limits));
  for (const char* name : {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS",
                           "NUMEXPR_NUM_THREADS", "NUMBA_NUM_THREADS", "POLARS_MAX_THREADS",
                           "RAYON_NUM_THREADS", "GOMAXPROCS", "PYTHON_CPU_COUNT"}) {
    variables.Set(name, threads);
  }
  // An import must leave no __pycache__ in a mounted project.
  if (std::ranges::any_of(policy.mounts, &Mount::write)) {
    variables.Set("PYTHONDONTWRITEBYTECODE", "1");
  }
  for (const auto& [name, value] : environment.variables) variables.Set(name, value);
  for (const auto& [name, value] : network.variables) variables.Set(name, value);
  for (const auto& [name, value] : policy.variables) variables.Set(name, value);
  return variables;
}

}  // namespace

Json AgentConfiguration(const Policy& policy, const Environment& environment,
                        const GuestNetwork& network) {
  const auto or_null = [](const std::string& path) { return path.empty() ? Json() : Json(path); };
  Json::Array writable;
  for (const Mount& mount : policy.mounts) {
    if (mount.write) writable.emplace_back(mount.guest.text());
  }
  return Json::Object{{"python", or_null(environment.python)},
                      {"node", or_null(environment.node)},
                      {"preload", Json::Array(policy.preload.begin(), policy.preload.end())},
                      {"snapshot", or_null(environment.snapshot)},
                      {"variables", Variables(policy, environment, network)},
                      {"network", network.settings},
                      {"output", policy.limits.output.value.bytes},
                      {"cpus", policy.limits.cpus.value},
                      {"watch", std::move(writable)}};
}

}  // namespace stockade
