#include "policy/host_path.h"

#include <climits>

#include "base/text.h"

namespace stockade {

Result<std::string> ResolveHostPath(std::string_view directory, std::string_view path) {
  const auto refuse = [path](std::string_view problem) {
    return Failure{ErrorCode::kPolicy, Concat("the path ", Quoted(path), ' ', problem)};
  };
  if (path.empty()) return refuse("is empty");
  if (path == "~" || path.starts_with("~/") || path.starts_with('$')) {
    return refuse("starts with ~ or $, which is not expanded; write the path in full");
  }
  const std::string whole =
      path.starts_with('/') ? std::string(path) : Concat(directory, '/', path);
  if (!path.starts_with('/') && !directory.starts_with('/')) return refuse("must be absolute");
  if (whole.size() >= PATH_MAX) return refuse("is too long");
  if (whole.find('\0') != std::string::npos) return refuse("holds a NUL");

  Names names = Split(whole, '/');
  std::erase_if(names, [](std::string_view name) { return name.empty() || name == "."; });
  return Concat('/', Join(names, "/"));
}

}  // namespace stockade
