// `stockade image`: images and sets of packages, prepared before a sandbox needs them.
#ifndef STOCKADE_CLI_IMAGE_COMMAND_H_
#define STOCKADE_CLI_IMAGE_COMMAND_H_

#include <optional>
#include <string>
#include <vector>

#include "base/result.h"

namespace stockade {

struct ImageOptions {
  std::vector<std::string> words;     // Requirements to build, or ids to remove.
  std::optional<std::string> policy;  // In place of the requirements.
  std::optional<std::string> image;   // As environment.image, without a policy.
  std::optional<std::string> tier;    // Whose own parts to build too.
  bool all = false;                   // In place of the ids.
  bool json = false;
};

// Each prints its answer, and returns the exit code.
Result<int> ImageBuildCommand(const ImageOptions& options);
Result<int> ImageListCommand(const ImageOptions& options);
Result<int> ImageRemoveCommand(const ImageOptions& options);

}  // namespace stockade

#endif  // STOCKADE_CLI_IMAGE_COMMAND_H_
