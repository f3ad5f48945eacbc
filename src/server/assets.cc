#include "server/assets.h"

#include <array>
#include <utility>

namespace stockade::server {

std::string_view Asset(std::string_view name) {
  static constexpr auto kFiles = std::to_array<std::pair<std::string_view, std::string_view>>({
#include "assets.inc"
  });
  for (const auto& [known, text] : kFiles) {
    if (known == name) return text;
  }
  return {};
}

}  // namespace stockade::server
