// What is known of one of the host's interpreters, and for how long that stays true.
#ifndef STOCKADE_ENVIRONMENT_SURVEY_H_
#define STOCKADE_ENVIRONMENT_SURVEY_H_

#include <functional>
#include <string>

#include "base/result.h"
#include "environment/environment.h"
#include "environment/host.h"

namespace stockade::environment {

struct Survey {
  Environment whole;     // With its packages. Empty if the host has no such interpreter.
  Environment bare;      // Python without them.
  std::string identity;  // Equal for Pythons that can share a set of packages.

  Strings sources;    // The files and folders from which all this was learnt,
  std::string stamp;  // and their state then.

  // A few calls of stat.
  bool IsCurrent() const;
};

// The state of these files and folders themselves, not of what lies in them.
std::string StateOf(const Strings& paths);

// The path of the guests' Python, or empty.
std::string FindPython();

// Each starts the interpreter, unless an earlier answer on disk is still current.
Result<Survey> SurveyPython(const Context& context);
Result<Survey> SurveyNode(const Context& context);

// For those two: what `take` finds out about `program`, remembered.
Result<Survey> Remembered(const std::string& program, const Context& context,
                          const std::function<Result<Survey>()>& take);

}  // namespace stockade::environment

#endif  // STOCKADE_ENVIRONMENT_SURVEY_H_
