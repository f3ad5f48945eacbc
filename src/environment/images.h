// The images that `environment.image` names, unpacked once and kept by their content.
//
// A stored image's manifest has "digest", "created", "size" and "variables". Beside the images lies
// a record for each source, which says what image it held and in what state it then was.
#ifndef STOCKADE_ENVIRONMENT_IMAGES_H_
#define STOCKADE_ENVIRONMENT_IMAGES_H_

#include <optional>
#include <string>

#include "base/result.h"
#include "environment/host.h"
#include "environment/store.h"

namespace stockade::environment {

inline constexpr Store kImages{.part = "images-1",
                               .vital = "root",
                               .waiting = "Waiting for another unpacking of the same image"};

struct Image {
  std::string source;  // As in Policy::image.
  std::string root;
  std::optional<Stored> stored;  // Unless it is a folder that is used in place.
  Json record;                   // Of its source, likewise.

  Strings variables() const;
  // A few system calls. A folder that is used in place may have changed anywhere, and never is.
  bool IsCurrent() const;
};

// A name that is in the cache is looked up anew only with `refresh`.
Result<Image> ObtainImage(const std::string& source, bool refresh, const Context& context);

// The paths and names that last led to it.
Strings SourcesOf(const Stored& image);
// As Store::Remove, and forgets those.
Result<bool> RemoveImage(Stored image);

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_IMAGES_H_
