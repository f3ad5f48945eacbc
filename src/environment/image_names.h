// Gets the image that a name stands for, from a container engine or through skopeo.
#ifndef STOCKADE_ENVIRONMENT_IMAGE_NAMES_H_
#define STOCKADE_ENVIRONMENT_IMAGE_NAMES_H_

#include <string>
#include <string_view>

#include "base/result.h"
#include "environment/host.h"

namespace stockade::environment {

struct FetchedImage {
  std::string path;    // An archive or a layout, in the scratch folder.
  std::string origin;  // To be passed to the next call for this name.
};

// What the user has put in the engine under that name is never replaced by a registry's namesake.
Result<FetchedImage> FetchImage(const std::string& name, std::string_view earlier_origin,
                                const std::string& scratch, const Context& context);

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_IMAGE_NAMES_H_
