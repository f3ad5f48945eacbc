// Counts a sandbox's host calls, under the names that system calls have on the other tiers.
#ifndef STOCKADE_WORKER_CALL_COUNTS_H_
#define STOCKADE_WORKER_CALL_COUNTS_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/figures.h"

namespace stockade::worker {

class CallCounts {
 public:
  // The figure that a WASI function adds to, if any.
  static std::optional<Figure> FigureOf(std::string_view function);

  CallCounts();

  void Count() { ++figures_[Figure::kSyscalls].value; }
  // `error` is WASI's.
  void CountOutcome(std::optional<Figure> figure, int32_t error);
  void SetMemory(uint64_t bytes) { figures_[Figure::kMemory].value = static_cast<int64_t>(bytes); }

  const Figures& figures() const { return figures_; }

 private:
  Figures figures_;
};

}  // namespace stockade::worker

#endif  // STOCKADE_WORKER_CALL_COUNTS_H_
