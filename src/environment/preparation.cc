#include "environment/preparation.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "environment/command_folders.h"
#include "environment/image_view.h"
#include "environment/package_sets.h"
#include "environment/view.h"
#include "gate/sha256.h"

namespace stockade::environment {
namespace {

// These change when a package is installed, upgraded or removed.
std::string StateOfSystem() {
  return StateOf({"/etc/ld.so.cache", "/etc/ssl/certs", "/usr/bin", "/usr/lib", "/usr/local/bin",
                  "/usr/local/lib", "/var/lib/dpkg/status", "/var/lib/pacman/local",
                  "/var/lib/rpm/rpmdb.sqlite"});
}

Result<Environment> FromHost(const Request& request, const Context& context, Preparation& made) {
  made.system = StateOfSystem();
  STOCKADE_TRY(made.python, SurveyPython(context));
  STOCKADE_TRY(made.node, SurveyNode(context));
  Environment view = request.packages ? made.python.bare : made.python.whole;
  if (request.packages) {
    STOCKADE_TRY(made.packages, ObtainPackages(*request.packages, made.python, {}, context));
    AddPackages(view, *made.packages);
  }
  Merge(view, made.node.whole);
  made.command_folders = GatherCommands(view);
  view.stamp = Sha256(Concat(ToJson(view).Dump(), made.system, StateOf(made.python.sources),
                             StateOf(made.node.sources)));
  return view;
}

Result<Environment> FromImage(const Request& request, const Context& context, Preparation& made) {
  STOCKADE_TRY(made.image, ObtainImage(request.image, request.refresh, context));
  const Image& image = *made.image;
  STOCKADE_TRY(Environment view, ViewOf(image));
  if (request.packages) {
    STOCKADE_TRY(const Json target, WheelTargetOf(view));
    STOCKADE_TRY(made.python, SurveyPython(context));
    STOCKADE_TRY(made.packages, ObtainPackages(*request.packages, made.python, target, context));
    AddPackages(view, *made.packages);
  }

  std::string state = image.stored ? image.stored->id() : image.root + StateOf({image.root});
  if (!image.stored && request.exact_stamp) {
    STOCKADE_TRY(const std::string inner, StateOfTree(image.root, context));
    state += inner;
  }
  view.stamp = Sha256(ToJson(view).Dump() + state);

  // This guest does not see the host's interpreters, but the next supervisor may run them.
  view.trusted = ForeseeTrusted();
  Merge(view, {.trusted = made.python.whole.trusted});
  if (image.source.starts_with('/')) view.trusted.push_back(image.source);
  return view;
}

}  // namespace

Request Request::Of(const Policy& policy) {
  Request request{.image = policy.image};
  if (policy.packages.stated) request.packages = policy.packages.value;
  return request;
}

bool Preparation::IsCurrent() const {
  return (image ? image->IsCurrent() : system == StateOfSystem()) && python.IsCurrent() &&
         node.IsCurrent() && (!packages || packages->IsCurrent()) &&
         std::ranges::all_of(command_folders, Exists);
}

Result<Preparation> Prepare(const Request& request, const Context& context) {
  Preparation made;
  STOCKADE_TRY(Environment view, request.image.empty() ? FromHost(request, context, made)
                                                       : FromImage(request, context, made));
  made.environment = std::make_shared<const Environment>(std::move(view));
  return made;
}

}  // namespace stockade::environment
