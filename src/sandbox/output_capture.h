#ifndef STOCKADE_SANDBOX_OUTPUT_CAPTURE_H_
#define STOCKADE_SANDBOX_OUTPUT_CAPTURE_H_

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "sandbox/owner.h"
#include "sandbox/run_report.h"

namespace stockade {

// Keeps the head and the tail of what a run prints. The two streams share one limit, and a flood on
// one cannot take the other's half.
class OutputCapture {
 public:
  explicit OutputCapture(size_t limit) : limit_(limit) {}

  // Returns the part of `bytes` that is within the first `limit` bytes of the run.
  std::string_view Add(OutputStream stream, std::string_view bytes);
  void MoveInto(RunReport& report);

 private:
  struct Stream {
    std::string kept;  // The first half of the limit, then at least the last half.
    size_t total = 0;
  };

  size_t limit_;
  std::array<Stream, 2> streams_;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_OUTPUT_CAPTURE_H_
