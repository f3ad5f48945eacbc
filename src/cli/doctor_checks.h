// Learns what a tier does on this host by using it, as any caller would.
#ifndef STOCKADE_CLI_DOCTOR_CHECKS_H_
#define STOCKADE_CLI_DOCTOR_CHECKS_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/event_loop.h"
#include "policy/policy.h"
#include "sandbox/supervisor.h"

namespace stockade {

struct Diagnosis {
  struct Problem {
    std::string about;    // "start", a language, a policy's key or a control.
    std::string message;  // With the fix.
  };

  bool available() const { return !languages.empty(); }

  Tier tier{};
  std::vector<std::string> languages;  // Those that ran.
  std::vector<std::string> controls;   // Under the default policy.
  std::vector<Problem> problems;
};

// Runs the loop until it knows.
Diagnosis Diagnose(EventLoop& loop, Supervisor& supervisor, Tier tier);

// Empty for a name that it does not know.
std::string_view MeaningOfControl(std::string_view name);

}  // namespace stockade

#endif  // STOCKADE_CLI_DOCTOR_CHECKS_H_
