// How many system calls a run usually makes, under one policy on one tier.
#ifndef STOCKADE_MONITOR_BASELINE_H_
#define STOCKADE_MONITOR_BASELINE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "base/json.h"

namespace stockade {

// The median of the latest runs. It can never rise above a few times that of the very first ones,
// so a guest gains nothing by making a few more calls each time.
class Baseline {
 public:
  // What is damaged is left out.
  static Baseline FromJson(const Json& stored);
  Json ToJson() const;

  void Learn(int64_t syscalls);
  // Null until there have been enough runs.
  std::optional<int64_t> usual() const;

 private:
  std::optional<int64_t> anchor_;
  std::vector<int64_t> latest_;
};

}  // namespace stockade

#endif  // STOCKADE_MONITOR_BASELINE_H_
