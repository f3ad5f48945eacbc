#include "gate/rate_window.h"

#include "base/text.h"

namespace stockade {

std::optional<std::string> RateWindow::Check(const Rate& rate, Instant now, int64_t reserved) {
  while (!recent_.empty() && now - recent_.front() >= rate.period) recent_.pop_front();
  if (std::ssize(recent_) + reserved < rate.count) return std::nullopt;
  const Instant oldest = recent_.empty() ? now : recent_.front();
  const auto wait = std::chrono::ceil<std::chrono::seconds>(oldest + rate.period - now);
  return Concat("it is over its rate of ", FormatRate(rate), ". Try again in ",
                FormatDuration(wait));
}

}  // namespace stockade
