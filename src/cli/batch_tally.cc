#include "cli/batch_tally.h"

#include <algorithm>

#include "base/text.h"

namespace stockade {

void BatchTally::Add(std::string_view status, bool resumed) {
  ++counted_;
  ++(status == "ok" ? ok_ : others_[std::string(status)]);
  if (resumed) ++resumed_;
}

std::string BatchTally::ProgressBar(size_t width) const {
  constexpr size_t kCells = 24;
  std::string line = Concat(counted_, " done");
  if (total_) {
    const size_t total = std::max({*total_, counted_, size_t{1}});
    const size_t full = kCells * counted_ / total;
    line = Concat('[', std::string(full, '#'), std::string(kCells - full, '.'), "] ", counted_, '/',
                  total);
  }
  if (!all_ok()) line += Concat(", ", counted_ - ok_, " not ok");
  if (total_ && *total_ > counted_ && counted_ > resumed_) {
    const Duration each = Elapsed() / (counted_ - resumed_);
    const auto left = std::chrono::ceil<std::chrono::seconds>(each * (*total_ - counted_));
    line += left.count() < 120 ? Concat(", ", left.count(), " s left")
                               : Concat(", ", left.count() / 60, " min left");
  }
  return line.substr(0, width);
}

std::string BatchTally::Summary() const {
  const auto tenths = Elapsed() / std::chrono::milliseconds(100);
  std::string text = Concat(counted_, counted_ == 1 ? " job" : " jobs", " in ", tenths / 10, '.',
                            tenths % 10, " s: ", ok_, " ok");
  for (const auto& [status, count] : others_) text += Concat(", ", count, ' ', status);
  if (resumed_ > 0) text += Concat(" (", resumed_, " done earlier)");
  return text;
}

Json BatchTally::ToJson() const {
  Json::Object statuses = {{"ok", ok_}};
  for (const auto& [status, count] : others_) statuses.emplace_back(status, count);
  return Json::Object{{"jobs", counted_},
                      {"statuses", std::move(statuses)},
                      {"resumed", resumed_},
                      {"wall_ms", Elapsed() / std::chrono::milliseconds(1)}};
}

}  // namespace stockade
