#include "gate/denial.h"

#include <array>

namespace stockade {

std::string_view NameOf(DenialKind kind) {
  constexpr std::array<std::string_view, 4> kNames = {"tool", "file", "network", "database"};
  return kNames.at(static_cast<size_t>(kind));
}

Json Denial::ToJson() const {
  return Json::Object{
      {"kind", NameOf(kind)}, {"target", target}, {"rule", rule}, {"message", message}};
}

}  // namespace stockade
