// The Environment that an image gives.
#ifndef STOCKADE_ENVIRONMENT_IMAGE_VIEW_H_
#define STOCKADE_ENVIRONMENT_IMAGE_VIEW_H_

#include <string>

#include "base/json.h"
#include "base/result.h"
#include "environment/environment.h"
#include "environment/host.h"
#include "environment/images.h"

namespace stockade::environment {

// Without its stamp.
Result<Environment> ViewOf(const Image& image);

// For ObtainPackages. `view` is the image's.
Result<Json> WheelTargetOf(const Environment& view);

// A hash of the state of all that lies in a folder.
Result<std::string> StateOfTree(const std::string& folder, const Context& context);

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_IMAGE_VIEW_H_
