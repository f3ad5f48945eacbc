// How the steps of a guest's root are shared out between an image and the engine's mounts.
#ifndef STOCKADE_TIERS_DOCKER_KEEPER_LAYOUT_H_
#define STOCKADE_TIERS_DOCKER_KEEPER_LAYOUT_H_

#include <string>
#include <vector>

#include "jail/spec.h"

namespace stockade::docker {

struct Layout {
  struct Bind {
    std::string host;  // Without links.
    std::string guest;
  };

  // Whatever of the host's is large stays where it is, for an engine that sees our files.
  static Layout Bound(const std::vector<jail::Step>& steps,
                      const std::vector<Bind>& name_files = {});
  // All is copied into the image. `stamp` stands for the content of what Bound would bind.
  static Layout Packed(const std::vector<jail::Step>& steps, const std::string& stamp);

  struct Cover {
    std::string guest;
    bool folder = false;
  };

  bool packed = false;
  bool has_name_files = false;  // See name_files.h.
  // The name of the image, which is another whenever anything here or in those files is.
  std::string image;
  // What the image is made of: kFile, kLink, kScratch, kBind (a copy) and kHide (left out of one).
  std::vector<jail::Step> contents;
  std::vector<Bind> binds;
  std::vector<Cover> covers;  // What is hidden within those.
};

}  // namespace stockade::docker

#endif  // STOCKADE_TIERS_DOCKER_KEEPER_LAYOUT_H_
