#include "monitor/baseline.h"

#include <algorithm>
#include <cstddef>

namespace stockade {
namespace {

constexpr size_t kFirstRuns = 5;
constexpr size_t kLatestRuns = 51;
constexpr int64_t kMostDrift = 4;
constexpr int64_t kMostCalls = int64_t{1} << 50U;

int64_t Median(std::vector<int64_t> values) {
  const auto middle = values.begin() + (std::ssize(values) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

bool IsCount(const Json& number) {
  return number.IntegerOr(-1) >= 0 && number.IntegerOr(-1) <= kMostCalls;
}

}  // namespace

Baseline Baseline::FromJson(const Json& stored) {
  Baseline baseline;
  if (IsCount(stored["anchor"])) baseline.anchor_ = stored["anchor"].IntegerOr(0);
  if (const Json::Array* latest = stored["latest"].array()) {
    for (const Json& calls : *latest) {
      if (IsCount(calls)) baseline.Learn(calls.IntegerOr(0));
    }
  }
  return baseline;
}

Json Baseline::ToJson() const {
  return Json::Object{{"anchor", anchor_ ? Json(*anchor_) : Json()},
                      {"latest", Json::Array(latest_.begin(), latest_.end())}};
}

void Baseline::Learn(int64_t syscalls) {
  if (latest_.size() == kLatestRuns) latest_.erase(latest_.begin());
  latest_.push_back(syscalls);
  if (!anchor_ && latest_.size() == kFirstRuns) anchor_ = Median(latest_);
}

std::optional<int64_t> Baseline::usual() const {
  if (!anchor_ || latest_.empty()) return anchor_;
  return std::min(Median(latest_), kMostDrift * *anchor_);
}

}  // namespace stockade
