// Where answers and packages are kept between runs. What lies there decides what guests see, so
// only folders that no other user can write are used.
#ifndef STOCKADE_ENVIRONMENT_CACHE_H_
#define STOCKADE_ENVIRONMENT_CACHE_H_

#include <string>
#include <string_view>

#include "base/json.h"
#include "base/result.h"
#include "environment/host.h"

namespace stockade::environment {

// The existing folders for `part`: in the user's cache, then in the stand-in that serves where that
// cannot be written.
Strings ReadableCaches(std::string_view part);
// The first that can be written, made if need be.
Result<std::string> WritableCache(std::string_view part);

// Null if there is none, or it is damaged.
Json ReadRecord(const std::string& path);
// All of it, or nothing.
Status WriteRecord(const std::string& path, const Json& record);

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_CACHE_H_
