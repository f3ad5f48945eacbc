#include "policy/network_draft.h"

namespace stockade {

Names PresetNames() { return {}; }

Status AddPreset(std::string_view /*name*/, NetworkDraft& /*draft*/) {
  return Failure{ErrorCode::kPolicy, "this release has no presets"};
}

}  // namespace stockade
