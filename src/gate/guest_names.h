// What tools and their arguments are called inside the guests.
#ifndef STOCKADE_GATE_GUEST_NAMES_H_
#define STOCKADE_GATE_GUEST_NAMES_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/text.h"

namespace stockade {

enum class GuestSyntax : uint8_t { kPython, kJavaScript };

// Characters that no identifier can hold become "_", a leading digit gets one before it, and a
// keyword one after it.
std::string GuestIdentifier(std::string_view name, GuestSyntax syntax);
// Dots nest: "my-server.import" is my_server.import_ in Python.
std::string GuestName(std::string_view tool, GuestSyntax syntax);

// Fails with kPolicy if a name is unusable, or in either guest would hide another or a built-in
// name of Stockade's.
Status CheckToolNames(const Names& tools);

}  // namespace stockade

#endif  // STOCKADE_GATE_GUEST_NAMES_H_
