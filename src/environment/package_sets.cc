#include "environment/package_sets.h"

#include "base/text.h"
#include "environment/command.h"
#include "environment/view.h"

namespace stockade::environment {
namespace {

std::string GuestRoot() { return Concat(kGuestFolder, "/packages"); }

Status Install(const std::string& folder, const Strings& requirements, const Survey& python,
               const Json& target, const Context& context) {
  if (python.whole.python.empty()) {
    return Failure{ErrorCode::kTierUnavailable,
                   "environment.packages needs a Python: put a working python3 on the PATH, or set "
                   "STOCKADE_PYTHON"};
  }
  const Json described = target.is_null() ? Json::Object{{"program", python.bare.python}} : target;
  // Paths in pip's configuration may be relative to the caller's folder.
  Command command{
      .arguments = {python.whole.python, "-E", "-S", "-B", context.scripts + "/install.py", folder,
                    GuestRoot(), described.Dump(), RealPath(".")},
      .patient = true,
      .on_line = ShowProgress};
  command.arguments.insert(command.arguments.end(), requirements.begin(), requirements.end());
  const Result<std::string> ran = Run(command, context);
  if (ran.ok()) return {};
  return Failure{ErrorCode::kTierUnavailable,
                 Concat("cannot install environment.packages: ", ran.failure().message)};
}

}  // namespace

Result<Stored> ObtainPackages(const Strings& requirements, const Survey& python, const Json& target,
                              const Context& context) {
  std::string content = target.is_null() ? python.identity : target.Dump();
  for (const std::string& requirement : requirements) content += Concat('\n', requirement);
  return kPackageSets.Obtain(Store::IdOf(content), context, [&](const std::string& folder) {
    return Install(folder, requirements, python, target, context);
  });
}

void AddPackages(Environment& view, const Stored& set) {
  const Strings modules = StringsOf(set.manifest["modules"]);
  Merge(view, {.binds = {{set.folder + "/root", GuestRoot()}},
               .python = GuestRoot() + "/bin/python",
               .python_modules = {modules.begin(), modules.end()}});
  view.path.insert(view.path.begin(), GuestRoot() + "/bin");
  AddLease(view, set.lease);
}

}  // namespace stockade::environment
