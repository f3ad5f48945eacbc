#ifndef STOCKADE_BASE_RANDOM_NAME_H_
#define STOCKADE_BASE_RANDOM_NAME_H_

#include <cstddef>
#include <string>

#include "base/result.h"

namespace stockade {

// Digits and small letters, each with five bits from the kernel. At most 256 of them.
Result<std::string> RandomName(size_t size);

}  // namespace stockade

#endif  // STOCKADE_BASE_RANDOM_NAME_H_
