// Real sandboxes for a self-test.
#ifndef STOCKADE_CLI_SELFTEST_GUEST_H_
#define STOCKADE_CLI_SELFTEST_GUEST_H_

#include "base/event_loop.h"
#include "sandbox/supervisor.h"
#include "selftest/subject.h"

namespace stockade {

// Once `stopped` is true, all fails at once and the loop is not run again. Whoever sets it also
// stops the loop. The references must outlive the opener and its sandboxes.
selftest::Opener SandboxOpener(EventLoop& loop, Supervisor& supervisor, Tier tier,
                               const bool& stopped);

}  // namespace stockade

#endif  // STOCKADE_CLI_SELFTEST_GUEST_H_
