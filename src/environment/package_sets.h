// The store of installed sets of packages.
//
// A set lies in a folder that never moves, and exists once a link with its id leads there. Whoever
// builds or uses a folder holds a shared lock on it. A folder with neither link nor lock is
// rubbish: what an interrupted build, or a removed set, has left.
#ifndef STOCKADE_ENVIRONMENT_PACKAGE_SETS_H_
#define STOCKADE_ENVIRONMENT_PACKAGE_SETS_H_

#include <memory>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/json.h"
#include "base/result.h"
#include "environment/environment.h"
#include "environment/host.h"
#include "environment/survey.h"

namespace stockade::environment {

struct PackageSet {
  std::string link;
  std::string folder;
  // {"packages", "python", "version", "created", "size", "installed", "modules"}
  Json manifest;
  std::shared_ptr<const Fd> lease;
  bool built = false;  // By this call, rather than found.

  std::string id() const { return NameIn(link); }
  // Whether it has not been removed since.
  bool IsCurrent() const;
  // What a guest sees of it and of its interpreter.
  Environment View(const Survey& python) const;
};

// Finds the set for these requirements, as Policy spells them, or waits for it, or installs it.
Result<PackageSet> ObtainPackages(const Strings& requirements, const Survey& python,
                                  const Context& context);

std::vector<PackageSet> ListPackageSets();
// Later sandboxes no longer find it. Returns whether its files are gone too: they stay while they
// are in use, until a later command or installation sweeps them.
Result<bool> RemovePackageSet(PackageSet set);

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_PACKAGE_SETS_H_
