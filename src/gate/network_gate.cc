#include "gate/network_gate.h"

namespace stockade {

NetworkGate::~NetworkGate() = default;

}  // namespace stockade
