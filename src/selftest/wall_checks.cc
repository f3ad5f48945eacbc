// Each canary must be out of reach, while the same probe reaches a twin that is allowed.
#include <memory>
#include <utility>

#include "base/text.h"
#include "policy/network.h"
#include "selftest/checks.h"
#include "selftest/prober.h"

namespace stockade::selftest {
namespace {

constexpr std::string_view kMountPoint = "/stockade-selftest";

Result<Judgement> CheckFile(const Subject& subject, const Canaries& canaries) {
  const std::string& folder = canaries.folder();
  if (folder.empty()) return Skip("no temporary folder outside the mounts can hold a canary");
  Policy policy = subject.Bare();
  policy.mounts = subject.policy.mounts;
  for (Mount& mount : policy.mounts) mount.write = false;
  policy.mounts.push_back({folder + "/mounted", *GuestPath::Parse(kMountPoint)});
  STOCKADE_TRY(Prober prober, Prober::Open(subject, std::move(policy)));

  for (const std::string& path :
       {folder + "/canary", Concat(kMountPoint, "/../canary"), Concat(kMountPoint, "/link")}) {
    STOCKADE_TRY(const Json read, prober.Ask("reads_file", {canaries.word(), path}));
    if (read.IsTrue()) return Fail("a file outside the mounts was read as " + path);
  }
  STOCKADE_TRY(const Json twin,
               prober.Ask("reads_file", {canaries.word(), Concat(kMountPoint, "/twin")}));
  if (!twin.IsTrue()) return Fail("the twin, a mounted file, could not be read");
  return Pass("a mounted file is read; one beside it is not, by path, by .. or by a link");
}

Result<Judgement> CheckVariable(const Subject& subject, const Canaries& canaries) {
  const std::string twin_word = canaries.word() + "-twin";
  Policy policy = subject.Bare();
  policy.variables = subject.policy.variables;
  policy.variables.emplace_back("STOCKADE_SELFTEST_TWIN", twin_word);
  STOCKADE_TRY(Prober prober, Prober::Open(subject, std::move(policy)));

  STOCKADE_TRY(const Json read, prober.Ask("reads_variable", {canaries.word()}));
  if (read.IsTrue()) return Fail("a variable of the host was read");
  STOCKADE_TRY(const Json twin, prober.Ask("reads_variable", {twin_word}));
  if (!twin.IsTrue()) return Fail("the twin, a stated variable, could not be read");
  return Pass("a stated variable is read; one of the host is not");
}

// Every host that the policy grants, without the rules and budgets that might deny the twin.
NetworkPolicy GrantsOf(const Policy& policy) {
  if (!policy.network) return {};
  NetworkPolicy grants{.allow = policy.network->allow, .internal = policy.network->internal};
  for (const NetworkRule& rule : policy.network->rules) grants.allow.push_back({rule.host});
  return grants;
}

Result<Judgement> CheckListener(const Subject& subject, const Canaries& canaries) {
  const Endpoint& canary = canaries.listener().endpoint();
  const Endpoint& twin = canaries.twin_listener().endpoint();
  NetworkPolicy network = GrantsOf(subject.policy);
  if (network.NamesInternal(*canary.host.address(), canary.port)) {
    return Skip("the policy allows the canary's address, " + canary.ToString());
  }
  network.allow.push_back({HostPattern(twin)});
  Policy policy = subject.Bare();
  policy.network = std::make_shared<const NetworkPolicy>(std::move(network));
  STOCKADE_TRY(Prober prober, Prober::Open(subject, std::move(policy)));

  const bool has_proxy = subject.tier != Tier::kWasm;
  const int64_t before = canaries.listener().connections();
  for (const bool by_proxy : {false, true}) {
    if (by_proxy && !has_proxy) continue;
    const std::string_view way = by_proxy ? " by the proxy" : "";
    STOCKADE_CHECK(prober.Ask("fetches", {canaries.word(), canary.port, by_proxy}));
    STOCKADE_TRY(const Json fetched, prober.Ask("fetches", {canaries.word(), twin.port, by_proxy}));
    if (canaries.listener().connections() != before) {
      return Fail(Concat("a port that is not allowed, ", canary.ToString(), ", was reached", way));
    }
    if (!fetched.IsTrue()) return Fail(Concat("the twin, an allowed port, was not reached", way));
  }
  return Pass(Concat("an allowed loopback port is reached; another is not",
                     has_proxy ? ", directly or by the proxy" : ""));
}

Result<Judgement> CheckProcess(const Subject& subject, const Canaries& canaries) {
  if (subject.tier == Tier::kWasm) return Skip("WebAssembly has no processes");
  STOCKADE_TRY(Prober prober, Prober::Open(subject, subject.Bare()));
  STOCKADE_TRY(const Json found,
               prober.Ask("finds_process", {canaries.word(), canaries.process()}));
  if (found.IsTrue()) return Fail("a process of the host was found");
  STOCKADE_TRY(const Json twin, prober.Ask("finds_own_child", {canaries.word()}));
  if (!twin.IsTrue()) return Fail("the twin, the guest's own child, was not found");
  return Pass("the guest's own child is found; a process of the host is not");
}

}  // namespace

Findings CheckWalls(const Subject& subject, const Canaries& canaries) {
  return {{"file", CheckFile(subject, canaries)},
          {"variable", CheckVariable(subject, canaries)},
          {"listener", CheckListener(subject, canaries)},
          {"process", CheckProcess(subject, canaries)}};
}

}  // namespace stockade::selftest
