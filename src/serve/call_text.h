#ifndef STOCKADE_SERVE_CALL_TEXT_H_
#define STOCKADE_SERVE_CALL_TEXT_H_

#include <string>

#include "sandbox/owner.h"

namespace stockade {

// A call as its approver sees it, on one line. A long argument cannot push the others out of sight:
// it goes last, and is cut by itself.
std::string ShowCall(const ToolRequest& request);

}  // namespace stockade

#endif  // STOCKADE_SERVE_CALL_TEXT_H_
