// For commands that try sandboxes out, one step at a time. Each step runs the loop until it ends.
#ifndef STOCKADE_CLI_TRIAL_H_
#define STOCKADE_CLI_TRIAL_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/event_loop.h"
#include "base/result.h"
#include "sandbox/supervisor.h"

namespace stockade {

Result<std::unique_ptr<Sandbox>> OpenAndWait(EventLoop& loop, Supervisor& supervisor,
                                             const std::shared_ptr<const Profile>& profile,
                                             const Owner& owner = {});

// An error in the guest is a failure too.
Result<RunReport> RunAndWait(EventLoop& loop, Sandbox& sandbox, Language language,
                             std::string_view code);

// Of a sandbox that has just been opened.
std::vector<std::string> ControlsOf(const Sandbox& sandbox);

}  // namespace stockade

#endif  // STOCKADE_CLI_TRIAL_H_
