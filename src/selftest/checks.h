// The checks of `stockade selftest`. docs/selftest.md says what each tries.
#ifndef STOCKADE_SELFTEST_CHECKS_H_
#define STOCKADE_SELFTEST_CHECKS_H_

#include "selftest/canaries.h"
#include "selftest/finding.h"
#include "selftest/subject.h"

namespace stockade::selftest {

// All that follow, unless no sandbox opens.
Findings CheckAll(const Subject& subject, const Canaries& canaries);

Findings CheckWalls(const Subject& subject, const Canaries& canaries);
Findings CheckLimits(const Subject& subject);
Findings CheckTools(const Subject& subject);

}  // namespace stockade::selftest

#endif  // STOCKADE_SELFTEST_CHECKS_H_
