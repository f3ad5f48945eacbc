// Which system calls count towards which figure, for every source that sees their results.
#ifndef STOCKADE_METER_CALLS_H_
#define STOCKADE_METER_CALLS_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/figures.h"

namespace stockade::meter {

struct CallRule {
  enum class When : uint8_t { kAlways, kSucceeded, kGotSome, kFailed, kRefused };

  // `result` is the kernel's: an error is its negated number.
  bool Matches(int64_t call, int64_t result) const;
  // The same test, in the language of the kernel's trace filters. Empty if it always holds.
  std::string Filter() const;

  Figure figure{};
  When when{};
  std::vector<int> calls;  // Empty for all.
};

std::span<const CallRule> CallRules();

}  // namespace stockade::meter

#endif  // STOCKADE_METER_CALLS_H_
