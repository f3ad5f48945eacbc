#ifndef STOCKADE_SERVE_CALL_TEXT_H_
#define STOCKADE_SERVE_CALL_TEXT_H_

#include <cstddef>
#include <string>

#include "base/text.h"
#include "sandbox/owner.h"

namespace stockade {

// A call as its approver sees it: on one line, and with nothing in it that could disguise it.
inline std::string ShowCall(const ToolRequest& request) {
  constexpr size_t kMaxShown = size_t{16} << 10U;
  std::string call = Concat(request.tool, ' ', Abbreviate(request.arguments, kMaxShown));
  if (request.arguments.size() > kMaxShown) {
    call += Concat(" (only the start of ", request.arguments.size(), " bytes is shown)");
  }
  return EscapeForTerminal(call);
}

}  // namespace stockade

#endif  // STOCKADE_SERVE_CALL_TEXT_H_
