#ifndef STOCKADE_SERVE_SANDBOX_PROMPT_H_
#define STOCKADE_SERVE_SANDBOX_PROMPT_H_

#include <functional>
#include <string>

#include "base/result.h"
#include "sandbox/sandbox.h"

namespace stockade {

// The text for a model, from what the sandbox's tiers really have on this host. A tier that is
// unavailable offers nothing; the shell's prompt then fails with its reason.
void WritePrompt(const Sandbox& sandbox, Language language,
                 std::function<void(Result<std::string>)> done);

}  // namespace stockade

#endif  // STOCKADE_SERVE_SANDBOX_PROMPT_H_
