#ifndef STOCKADE_BASE_BASE64_H_
#define STOCKADE_BASE_BASE64_H_

#include <optional>
#include <string>
#include <string_view>

namespace stockade {

// The standard alphabet, padded.
std::string EncodeBase64(std::string_view bytes);
std::optional<std::string> DecodeBase64(std::string_view text);

}  // namespace stockade

#endif  // STOCKADE_BASE_BASE64_H_
