#include "tiers/docker/keeper/errands.h"

#include <unistd.h>

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "base/text.h"
#include "tiers/docker/entry/entry.h"
#include "tiers/docker/keeper/leftovers.h"
#include "tiers/docker/keeper/pack.h"
#include "tiers/docker/keeper/relay.h"
#include "tiers/docker/keeper/request.h"

namespace stockade::docker {
namespace {

Layout EntryAlone(const jail::Spec& spec) {
  std::vector<jail::Step> entry;
  std::ranges::copy_if(spec.steps, std::back_inserter(entry),
                       [](const jail::Step& step) { return step.guest == kEntryPath; });
  return Layout::Bound(entry);
}

// Gives the errand's answer.
Result<std::string> Run(Container& errand, const Layout& layout, const Json& request) {
  STOCKADE_TRY(const std::optional<Json> image, errand.engine().InspectImage(layout.image));
  if (!image) STOCKADE_CHECK(Import(errand.engine(), layout));
  STOCKADE_CHECK(errand.Create(request));
  STOCKADE_CHECK(errand.Start());
  return ReadLine(errand.engine().address(), errand.streams(), errand.early_output());
}

Result<std::string> IdentifyInside(Container& errand, Layout layout,
                                   const std::vector<Layout::Bind>& binds,
                                   const std::string& runtime) {
  Json::Array arguments = {kIdentifyFlag};
  for (const Layout::Bind& bind : binds) {
    layout.binds.push_back({bind.host, Concat("/shown/", layout.binds.size())});
    arguments.emplace_back(layout.binds.back().guest);
  }
  Result<std::string> answer =
      Run(errand, layout, WalledRequest(layout, std::move(arguments), runtime));
  RemoveContainer(errand.engine(), errand.name());
  return answer;
}

std::string Without(std::string text, std::string_view part) {
  for (size_t at = 0; (at = text.find(part, at)) != std::string::npos;) text.erase(at, part.size());
  return text;
}

}  // namespace

Result<bool> SeesOurFiles(Container& errand, const jail::Spec& spec, const Layout& bound,
                          const std::string& runtime) {
  if (bound.binds.empty()) return true;
  std::string ours;
  for (const Layout::Bind& bind : bound.binds) ours += Identify(bind.host.c_str());
  const Layout layout = EntryAlone(spec);
  const Result<std::string> theirs = IdentifyInside(errand, layout, bound.binds, runtime);
  // What only root may read stays so in a copy, so root would gain nothing by packing.
  if (theirs.ok()) return (geteuid() == 0 ? Without(*theirs, kUnreadable) : *theirs) == ours;
  // Was it for the binds? If no container starts at all, minutes of packing would be in vain.
  STOCKADE_CHECK(IdentifyInside(errand, layout, {}, runtime));
  return false;
}

Status MakeMountPoints(Container& errand, const jail::Spec& spec, const Order& order,
                       const std::string& owner) {
  Json::Array arguments = {kMakeFlag};
  arguments.insert(arguments.end(), order.mount_points.begin(), order.mount_points.end());
  const Layout layout = EntryAlone(spec);
  Json request = WalledRequest(layout, std::move(arguments), order.runtime);
  AddStores(order, owner, request);
  STOCKADE_CHECK(Run(errand, layout, request));
  return {};
}

}  // namespace stockade::docker
