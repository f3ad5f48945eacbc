#ifndef STOCKADE_POLICY_HOST_PATH_H_
#define STOCKADE_POLICY_HOST_PATH_H_

#include <string>
#include <string_view>

#include "base/result.h"

namespace stockade {

// `path` made absolute from `directory`, without "." and doubled slashes. ".." stays, because only
// the kernel knows where it leads after a link. Fails with kPolicy.
Result<std::string> ResolveHostPath(std::string_view directory, std::string_view path);

}  // namespace stockade

#endif  // STOCKADE_POLICY_HOST_PATH_H_
