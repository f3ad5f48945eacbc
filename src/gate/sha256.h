#ifndef STOCKADE_GATE_SHA256_H_
#define STOCKADE_GATE_SHA256_H_

#include <string>
#include <string_view>

namespace stockade {

// In lower-case hexadecimal.
std::string Sha256(std::string_view bytes);

}  // namespace stockade

#endif  // STOCKADE_GATE_SHA256_H_
