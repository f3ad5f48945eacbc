// Gets the image that a name stands for, from a container engine or through skopeo.
#ifndef STOCKADE_ENVIRONMENT_IMAGE_NAMES_H_
#define STOCKADE_ENVIRONMENT_IMAGE_NAMES_H_

#include <string>
#include <string_view>

#include "base/result.h"
#include "environment/host.h"

namespace stockade::environment {

struct FetchedImage {
  std::string path;       // An archive or a layout.
  std::string pulled_id;  // If the engine has it because we asked.
};

// What the engine has under that name is the user's own, and no registry's namesake replaces it,
// unless it is the image `pulled_earlier`. The result lies in `scratch`.
Result<FetchedImage> FetchImage(const std::string& name, std::string_view pulled_earlier,
                                const std::string& scratch, const Context& context);

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_IMAGE_NAMES_H_
