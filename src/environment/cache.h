// Where answers and packages are kept between runs. What lies there decides what guests see, so
// only folders that no other user can write are used.
#ifndef STOCKADE_ENVIRONMENT_CACHE_H_
#define STOCKADE_ENVIRONMENT_CACHE_H_

#include <string>
#include <string_view>

#include "base/fd.h"
#include "base/json.h"
#include "base/result.h"
#include "environment/host.h"

namespace stockade::environment {

// The folders that may serve, whether or not they exist.
Strings PossibleCaches();
// Makes them, so that no guest can, and gives those that would be believed.
Strings MakeCaches();
// The existing folders for `part`: in the user's cache, then in the stand-in that serves where that
// cannot be written.
Strings ReadableCaches(std::string_view part);
// The first that can be written, made if need be.
Result<std::string> WritableCache(std::string_view part);

// With LOCK_SH, keeps a folder from being cleared away; with LOCK_EX, allows that. Invalid if the
// folder is gone, or somebody holds a lock that excludes this one.
Fd LockFolder(const std::string& folder, int kind);
// As much of it as it can.
void RemoveTree(const std::string& folder);

// Null if there is none, or it is damaged.
Json ReadRecord(const std::string& path);
// All of it, or nothing.
Status WriteRecord(const std::string& path, const Json& record);

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_CACHE_H_
