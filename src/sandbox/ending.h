// Turns what the far end says of a run's end into a status. Nothing in it is trusted further than
// to describe the guest's own failure.
#ifndef STOCKADE_SANDBOX_ENDING_H_
#define STOCKADE_SANDBOX_ENDING_H_

#include <optional>

#include "base/json.h"
#include "policy/policy.h"
#include "sandbox/run_report.h"
#include "wire/message.h"

namespace stockade {

// `ended` is the head of the Ended message, and `done` the guest's Done, if it sent one. The
// report's denials must be complete.
void ReadEnding(const Json& ended, std::optional<Message> done, const Limits& limits,
                RunReport& report);

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_ENDING_H_
