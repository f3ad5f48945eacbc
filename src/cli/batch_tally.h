// Counts a batch's results, for its progress bar and its summary.
#ifndef STOCKADE_CLI_BATCH_TALLY_H_
#define STOCKADE_CLI_BATCH_TALLY_H_

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/json.h"

namespace stockade {

class BatchTally {
 public:
  explicit BatchTally(std::optional<size_t> total) : total_(total) {}

  // `resumed` is for a result that an earlier start of the batch wrote.
  void Add(std::string_view status, bool resumed);
  bool empty() const { return counted_ == 0; }
  bool all_ok() const { return ok_ == counted_; }

  // At most `width` columns, so that it never wraps.
  std::string ProgressBar(size_t width) const;
  std::string Summary() const;
  Json ToJson() const;

 private:
  Duration Elapsed() const { return std::chrono::steady_clock::now() - started_; }

  std::optional<size_t> total_;
  Instant started_ = std::chrono::steady_clock::now();
  std::map<std::string, size_t> others_;  // By status.
  size_t counted_ = 0;
  size_t ok_ = 0;
  size_t resumed_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_BATCH_TALLY_H_
