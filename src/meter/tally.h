// Counts from gVisor's trace points, which the jail writes and the supervisor reads.
#ifndef STOCKADE_METER_TALLY_H_
#define STOCKADE_METER_TALLY_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

#include "base/fd.h"
#include "base/figures.h"

namespace stockade::meter {

struct Tally {
  // The memory for one. Invalid if there is none.
  static Fd MakeFile();
  // Null if it fails.
  static std::shared_ptr<Tally> Map(const Fd& file);

  void Add(Figure figure) { ++counts.at(static_cast<size_t>(figure)); }
  Figures Read() const;

  std::array<std::atomic<int64_t>, kFigureCount> counts{};
  std::atomic<int64_t> dropped = 0;  // Trace points that gVisor had no room to send.
  std::atomic<bool> live = false;
};

}  // namespace stockade::meter

#endif  // STOCKADE_METER_TALLY_H_
