// A folder that describes an image by layers: an OCI layout, or what `docker save` writes.
#ifndef STOCKADE_IMAGE_LAYOUT_H_
#define STOCKADE_IMAGE_LAYOUT_H_

#include <string>
#include <vector>

#include "base/result.h"
#include "image/root_folder.h"
#include "image/unpacker.h"

namespace stockade::image {

struct Manifest {
  struct Layer {
    std::string file;
    TarDigests digests;  // `docker save` gives none for the packed file.
  };

  // That of the configuration, which names each layer's content: so it stands for the whole image.
  std::string digest;
  std::vector<Layer> layers;           // The lowest first.
  std::vector<std::string> variables;  // Its ENV, each as NAME=VALUE.
};

bool IsLayout(const RootFolder& folder);

// That of its one image for linux/amd64.
Result<Manifest> ReadManifest(const RootFolder& layout);

// After a failure, what has been unpacked must not be used.
Status ApplyLayers(const RootFolder& layout, const Manifest& manifest, Unpacker& unpacker);

}  // namespace stockade::image

#endif  // STOCKADE_IMAGE_LAYOUT_H_
