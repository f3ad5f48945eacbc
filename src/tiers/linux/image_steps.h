// Shows an image by the steps of a jail, so that no tier has to know of images.
#ifndef STOCKADE_TIERS_LINUX_IMAGE_STEPS_H_
#define STOCKADE_TIERS_LINUX_IMAGE_STEPS_H_

#include <string>
#include <vector>

#include "base/result.h"
#include "jail/spec.h"

namespace stockade {

// The binds and links that fill a root around `own`, which are all its other steps. A folder is
// bound whole, unless one of those has to be made in it: then its entries are shown one by one.
// No source is a link or passes one, and none of `own` lies beneath a link of the image.
Result<std::vector<jail::Step>> PlanImage(const std::string& image_root,
                                          const std::vector<jail::Step>& own);

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_IMAGE_STEPS_H_
