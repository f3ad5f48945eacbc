// Saves a run's rich outputs. The guest chooses their bytes, but never a name or a place.
#ifndef STOCKADE_CLI_DISPLAY_FILES_H_
#define STOCKADE_CLI_DISPLAY_FILES_H_

#include <cstddef>
#include <optional>
#include <string>

#include "base/fd.h"
#include "base/result.h"
#include "sandbox/run_report.h"

namespace stockade {

class DisplayFiles {
 public:
  // Without a `chosen` folder it is stockade-displays, which must not be a link.
  explicit DisplayFiles(std::optional<std::string> chosen) : chosen_(std::move(chosen)) {}

  // Makes the folder if need be, and a new file in it. Gives the file's path.
  Result<std::string> Save(const Display& display);

 private:
  std::optional<std::string> chosen_;
  Fd folder_;
  size_t last_number_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_DISPLAY_FILES_H_
