// Builds an Environment from the host paths that a guest needs.
#ifndef STOCKADE_ENVIRONMENT_VIEW_H_
#define STOCKADE_ENVIRONMENT_VIEW_H_

#include <memory>
#include <string>
#include <string_view>

#include "base/json.h"
#include "environment/environment.h"
#include "environment/host.h"

namespace stockade::environment {

// The guest's folder for what has no place on the host.
inline constexpr std::string_view kGuestFolder = "/.environment";

// The end of a guest's PATH, unless an image has its own.
inline constexpr std::string_view kSystemPath =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// Whether what an image has under this top-level name is never shown: the guest has its own there,
// or it would be a running system's.
bool IsKeptFromImage(std::string_view name);

// Whether every guest of the host's system sees this path anyway.
bool IsSystemPath(std::string_view path);
bool IsShown(const Environment& view, std::string_view path);

// Makes `path` lead in the guest to what it leads to on the host, if anything. Paths stay as they
// are, because programs, scripts and virtualenvs have them written in.
void Show(Environment& view, const std::string& path);
// Shows the shared libraries that a program loads, and those that its `plugins` would.
Status ShowLibraries(Environment& view, const std::string& program, const Strings& plugins,
                     const Context& context);
// Covers a file, if it exists and would be seen.
void Hide(Environment& view, const std::string& path);
void AddToPath(Environment& view, const std::string& folder);
void AddLease(Environment& view, std::shared_ptr<const void> lease);

// Adds `more`, whose programs replace those of `view` and whose PATH comes after.
void Merge(Environment& view, const Environment& more);

Strings StringsOf(const Json& array);
Json ToJson(const Environment& view);
Environment FromJson(const Json& json);

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_VIEW_H_
