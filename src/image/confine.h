#ifndef STOCKADE_IMAGE_CONFINE_H_
#define STOCKADE_IMAGE_CONFINE_H_

#include "base/result.h"

namespace stockade::image {

// Bounds this process's memory. Where the kernel has Landlock, it can afterwards open nothing but
// what lies in these two: a second wall, should the unpacker or libarchive have a fault.
Status Confine(int readable, int writable);

}  // namespace stockade::image

#endif  // STOCKADE_IMAGE_CONFINE_H_
