#include "base/units.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>
#include <tuple>

#include "base/text.h"

namespace stockade {
namespace {

struct Unit {
  std::string_view symbol;     // As printed.
  std::string_view spellings;  // In lower case, each between spaces.
  uint64_t factor;
};

constexpr uint64_t kSecond = 1'000'000'000;
constexpr uint64_t kDay = 86'400 * kSecond;
constexpr uint64_t kLongestDuration = 366 * kDay;
constexpr uint64_t kLargestSize = uint64_t{1} << 50U;
constexpr uint64_t kLeastBareSize = 1'000'000;
constexpr int64_t kLargestRate = 1'000'000;

// Both tables run from the largest unit down.
constexpr std::array kSizeUnits = {
    Unit{"TiB", " tib ti t tebibyte tebibytes ", uint64_t{1} << 40U},
    Unit{"TB", " tb terabyte terabytes ", 1'000'000'000'000},
    Unit{"GiB", " gib gi g gibibyte gibibytes ", uint64_t{1} << 30U},
    Unit{"GB", " gb gigabyte gigabytes ", 1'000'000'000},
    Unit{"MiB", " mib mi m mebibyte mebibytes ", uint64_t{1} << 20U},
    Unit{"MB", " mb megabyte megabytes ", 1'000'000},
    Unit{"KiB", " kib ki k kibibyte kibibytes ", 1024},
    Unit{"kB", " kb kilobyte kilobytes ", 1000},
    Unit{"B", " b byte bytes ", 1},
};
constexpr std::array kTimeUnits = {
    Unit{"d", " d day days ", kDay},
    Unit{"h", " h hr hrs hour hours ", 3600 * kSecond},
    Unit{"min", " m min mins minute minutes ", 60 * kSecond},
    Unit{"s", " s sec secs second seconds ", kSecond},
    Unit{"ms", " ms msec msecs millisecond milliseconds ", 1'000'000},
    Unit{"us", " us µs microsecond microseconds ", 1000},
    Unit{"ns", " ns nanosecond nanoseconds ", 1},
};

bool IsDigit(char letter) { return letter >= '0' && letter <= '9'; }

// Lower case, with a plain space for the no-break space that documents put before a unit.
std::string Tidy(std::string_view text) {
  std::string tidy = ToLower(Abbreviate(text, 100));
  for (size_t at = 0; (at = tidy.find("\u00A0")) != std::string::npos;) tidy.replace(at, 2, " ");
  return std::string(Trim(tidy));
}

std::optional<double> TakeNumber(std::string_view& text) {
  if (text.empty() || (!IsDigit(text[0]) && text[0] != '.')) return std::nullopt;
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc()) return std::nullopt;
  text = Trim(std::string_view(end, text.end()));
  return number;
}

std::optional<uint64_t> TakeUnit(std::string_view& text, std::span<const Unit> units) {
  const std::string_view word = text.substr(0, text.find_first_of(" .0123456789"));
  const std::string sought = Concat(' ', word, ' ');
  for (const Unit& unit : units) {
    if (unit.spellings.find(sought) == std::string_view::npos) continue;
    text = Trim(text.substr(word.size()));
    return unit.factor;
  }
  return std::nullopt;
}

Failure Refuse(std::string_view text, std::string_view problem) {
  const bool comma = text.find(',') != std::string_view::npos;
  return {ErrorCode::kInvalid,
          Concat('"', EscapeForTerminal(Abbreviate(text, 60)), "\" ", problem,
                 comma ? " (with a point for decimals, and nothing between thousands)" : "")};
}

std::string Format(uint64_t amount, std::span<const Unit> units) {
  const Unit& unit = *std::ranges::find_if(
      units, [amount](const Unit& next) { return amount % next.factor == 0; });
  return Concat(amount / unit.factor, unit.symbol);
}

}  // namespace

Result<ByteSize> ParseSize(std::string_view text) {
  const std::string tidy = Tidy(text);
  std::string_view rest = tidy;
  const std::optional<double> number = TakeNumber(rest);
  if (number && rest.empty() && *number != 0 && *number < kLeastBareSize) {
    return Refuse(text, Concat("is ambiguous without a unit; write \"", tidy, "MiB\" or \"", tidy,
                               "B\", for example"));
  }
  const std::optional<uint64_t> factor = rest.empty() ? 1 : TakeUnit(rest, kSizeUnits);
  if (!number || !factor || !rest.empty()) {
    return Refuse(text, R"(is not a size; write one like "512MiB" or "1.5GB")");
  }
  const double bytes = *number * static_cast<double>(*factor);
  if (bytes > kLargestSize) return Refuse(text, "is larger than the limit of 1024TiB");
  return ByteSize{static_cast<uint64_t>(std::llround(bytes))};
}

Result<Duration> ParseDuration(std::string_view text) {
  const std::string tidy = Tidy(text);
  std::string_view rest = tidy;
  double total = 0;
  uint64_t last_factor = UINT64_MAX;
  do {
    const std::optional<double> number = TakeNumber(rest);
    const bool bare = rest.empty() && last_factor == UINT64_MAX;
    const std::optional<uint64_t> factor = bare ? kSecond : TakeUnit(rest, kTimeUnits);
    if (!number || !factor || *factor >= last_factor) {
      return Refuse(text, R"(is not a duration; write one like "30s", "1.5min" or "1h30m")");
    }
    total += *number * static_cast<double>(*factor);
    last_factor = *factor;
  } while (!rest.empty());
  if (total > static_cast<double>(kLongestDuration)) {
    return Refuse(text, "is longer than the limit of a year");
  }
  return Duration(std::llround(total));
}

Result<Rate> ParseRate(std::string_view text) {
  const std::string tidy = Tidy(text);
  std::string_view rest = tidy;
  const auto skip = [&rest](std::string_view word) {
    if (!rest.starts_with(word)) return false;
    rest = Trim(rest.substr(word.size()));
    return true;
  };
  const std::optional<double> count = TakeNumber(rest);
  if (count && rest.empty()) {
    return Refuse(text, Concat("is ambiguous without a period; write \"", tidy, "/s\" or \"", tidy,
                               "/min\", for example"));
  }
  std::ignore = skip("calls") || skip("call") || skip("requests") || skip("request");
  const bool divided = skip("/") || skip("per ");
  const bool counted = !rest.empty() && (IsDigit(rest[0]) || rest[0] == '.');
  const Result<Duration> period = ParseDuration(Concat(counted ? "" : "1", rest));
  if (!count || !divided || rest.empty() || IsDigit(rest.back()) || !period.ok() ||
      *period == Duration::zero()) {
    return Refuse(text, R"(is not a rate; write one like "10/min", "5/s" or "100/15min")");
  }
  if (*count < 1 || *count > kLargestRate || *count != std::floor(*count)) {
    return Refuse(text, Concat("needs a whole count from 1 to ", kLargestRate,
                               R"(; for a slow rate, lengthen the period, as in "1/10s")"));
  }
  return Rate{static_cast<int64_t>(*count), *period};
}

std::string FormatSize(ByteSize size) {
  return size.bytes == 0 ? "0B" : Format(size.bytes, kSizeUnits);
}

std::string FormatDuration(Duration duration) {
  if (duration <= Duration::zero()) return "0s";
  return Format(static_cast<uint64_t>(duration.count()), kTimeUnits);
}

std::string FormatRate(Rate rate) {
  const std::string period = FormatDuration(rate.period);
  return Concat(rate.count, '/',
                period[0] == '1' && !IsDigit(period[1]) ? period.substr(1) : period);
}

}  // namespace stockade
