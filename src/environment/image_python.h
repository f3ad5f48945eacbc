// What can be told of an image's Python by looking at its files. None of them is ever run.
#ifndef STOCKADE_ENVIRONMENT_IMAGE_PYTHON_H_
#define STOCKADE_ENVIRONMENT_IMAGE_PYTHON_H_

#include <functional>
#include <optional>
#include <set>
#include <string>

#include "base/json.h"
#include "base/result.h"
#include "environment/host.h"
#include "image/root_folder.h"

namespace stockade::environment {

// All paths are the guest's.
struct ImagePython {
  // The first CPython on `path` that is new enough for the runner.
  static std::optional<ImagePython> Find(const image::RootFolder& root, const Strings& path);

  // The top-level names that it can import, if PYTHONPATH is `more`.
  std::set<std::string, std::less<>> Modules(const image::RootFolder& root,
                                             const Strings& more) const;
  // What install.py must know to choose wheels for it: see scripts/target.py.
  Result<Json> Target(const image::RootFolder& root) const;

  std::string program;  // As it is on the PATH.
  std::string base;     // What runs in the end, outside any virtualenv.
  std::string library;  // The standard one, such as /usr/lib/python3.11.
  Strings sites;        // The folders of its packages.
};

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_IMAGE_PYTHON_H_
