// Installed sets of packages. The manifest of each has "packages", "python", "version", "created",
// "size", "installed" and "modules".
#ifndef STOCKADE_ENVIRONMENT_PACKAGE_SETS_H_
#define STOCKADE_ENVIRONMENT_PACKAGE_SETS_H_

#include <string>

#include "base/result.h"
#include "environment/environment.h"
#include "environment/host.h"
#include "environment/store.h"
#include "environment/survey.h"

namespace stockade::environment {

// The number is that of the layout, which install.py decides.
inline constexpr Store kPackageSets{
    .part = "packages-1",
    .vital = "root/pyvenv.cfg",
    .waiting = "Waiting for another installation of the same packages"};

// Finds the set for these requirements, as Policy spells them, or waits for it, or has the host's
// Python install it. It is for that Python too, unless `target` describes an image's.
Result<Stored> ObtainPackages(const Strings& requirements, const Survey& python, const Json& target,
                              const Context& context);

// Puts a set before all else in the view of the interpreter that it is for.
void AddPackages(Environment& view, const Stored& set);

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_PACKAGE_SETS_H_
