// Sizes, durations and rates, as people type them: in any letter case, with or without a space.
#ifndef STOCKADE_BASE_UNITS_H_
#define STOCKADE_BASE_UNITS_H_

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"

namespace stockade {

struct ByteSize {
  uint64_t bytes = 0;
  auto operator<=>(const ByteSize&) const = default;
};

constexpr ByteSize Mebibytes(uint64_t count) { return {count << 20U}; }

// At most `count` events in any `period`.
struct Rate {
  int64_t count = 0;
  Duration period{};
  bool operator==(const Rate&) const = default;
};

// Failures are kInvalid, and say how to write the value.

// "512MiB", "1.5 GB", "512m". MB is 10^6 bytes; MiB, Mi and m are 2^20. A bare number is bytes if
// it is 0 or at least a million, and is refused as ambiguous otherwise.
Result<ByteSize> ParseSize(std::string_view text);
// "30s", "1.5 minutes", "1h30m", up to a year. A bare number is seconds.
Result<Duration> ParseDuration(std::string_view text);
// "10/min", "5 per second", "100/15min".
Result<Rate> ParseRate(std::string_view text);

// Exact, in the largest unit that fits; the parsers read them back.
std::string FormatSize(ByteSize size);
std::string FormatDuration(Duration duration);
std::string FormatRate(Rate rate);

}  // namespace stockade

#endif  // STOCKADE_BASE_UNITS_H_
