#include "gate/denial.h"

namespace stockade {

std::string_view NameOf(DenialKind kind) { return kind == DenialKind::kTool ? "tool" : "file"; }

Json Denial::ToJson() const {
  return Json::Object{
      {"kind", NameOf(kind)}, {"target", target}, {"rule", rule}, {"message", message}};
}

}  // namespace stockade
