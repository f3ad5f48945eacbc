#include "cli/bench_report.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string_view>

#include "base/text.h"
#include "cli/text_table.h"

namespace stockade {
namespace {

constexpr double kBarColumns = 40;
constexpr auto kEighths = std::to_array<std::string_view>({"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"});

// To three digits, which is more than a second run would repeat.
std::string Amount(double number, std::string_view unit) {
  std::array<char, 32> digits{};
  const int decimals = number < 9.995 ? 2 : static_cast<int>(number < 99.95);
  char* const end =
      std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed, decimals).ptr;
  return Concat(std::string(digits.begin(), end), ' ', unit);
}

std::string Format(const Measure& measure, double value) {
  if (measure.bytes) return Amount(value / static_cast<double>(Mebibytes(1).bytes), "MiB");
  if (value < 1) return Amount(value * 1000, "µs");
  return value < 1000 ? Amount(value, "ms") : Amount(value / 1000, "s");
}

// The shortest is still seen.
std::string Blocks(double length) {
  const auto eighths = static_cast<size_t>(std::max(1L, std::lround(length * kBarColumns * 8)));
  std::string blocks;
  for (size_t i = 0; i < eighths / 8; ++i) blocks += "█";
  return Concat(blocks, kEighths.at(eighths % 8));
}

}  // namespace

std::vector<Bar> BarsOf(const std::vector<TierFigures>& tiers, size_t measure) {
  std::vector<Bar> bars;
  double longest = 0;
  for (const TierFigures& figures : tiers) {
    if (!figures.problem.empty()) continue;
    const double median = figures.samples.at(measure).Median();
    bars.push_back({figures.tier, figures.Label(), Format(kMeasures.at(measure), median), median});
    longest = std::max(longest, median);
  }
  for (Bar& bar : bars) bar.length = longest > 0 ? bar.length / longest : 0;
  return bars;
}

std::vector<std::string> NotesOn(const std::vector<TierFigures>& tiers) {
  std::vector<std::string_view> by_host;
  std::vector<std::string_view> by_sandbox;
  std::vector<std::string> notes;
  for (const TierFigures& figures : tiers) {
    const std::string_view name = NameOf(figures.tier);
    if (!figures.problem.empty()) {
      notes.push_back(Concat(name, " is unavailable: ", EscapeForTerminal(figures.problem)));
      continue;
    }
    (figures.memory_by_host ? by_host : by_sandbox).push_back(name);
    if (!figures.emulated) continue;
    notes.push_back(Concat(name, " is emulated: its figures say nothing of its speed with KVM."));
  }
  if (!by_sandbox.empty()) {
    notes.insert(notes.begin(),
                 Concat("Memory as the sandbox itself counts it, without its runtime: ",
                        Join(by_sandbox), '.'));
  }
  if (!by_host.empty()) {
    notes.insert(notes.begin(), Concat("Memory as the host measures it: ", Join(by_host), '.'));
  }
  return notes;
}

std::string BenchText(const std::vector<TierFigures>& tiers) {
  TextTable table = {{"Tier"}};
  std::string chart;
  for (size_t measure = 0; measure < kMeasures.size(); ++measure) {
    const std::vector<Bar> bars = BarsOf(tiers, measure);
    table.resize(bars.size() + 1);
    table[0].emplace_back(kMeasures.at(measure).title);
    TextTable lines;
    for (size_t i = 0; i < bars.size(); ++i) {
      if (measure == 0) table[i + 1].push_back(bars[i].label);
      table[i + 1].push_back(bars[i].value);
      lines.push_back({"", bars[i].label, Concat(Blocks(bars[i].length), ' ', bars[i].value)});
    }
    chart += Concat(kMeasures.at(measure).title, ": ", kMeasures.at(measure).meaning, '\n',
                    Tabulate(lines), '\n');
  }
  const std::string figures =
      table.size() == 1 ? "" : Concat(Tabulate(table), '\n', chart, "Medians; less is better.\n");
  return Concat(figures, Join(NotesOn(tiers), "\n"), '\n');
}

Json BenchJson(const TierFigures& figures) {
  Json described =
      Json::Object{{"tier", NameOf(figures.tier)}, {"available", figures.problem.empty()}};
  if (!figures.problem.empty()) {
    described.Set("reason", figures.problem);
    return described;
  }
  described.Set("emulated", figures.emulated);
  described.Set("memory_measured_by", figures.memory_by_host ? "host" : "sandbox");
  for (size_t measure = 0; measure < kMeasures.size(); ++measure) {
    const Samples& samples = figures.samples.at(measure);
    described.Set(
        kMeasures.at(measure).key,
        Json::Object{{"median", samples.Median()},
                     {"rounds", Json::Array(samples.rounds.begin(), samples.rounds.end())}});
  }
  return described;
}

}  // namespace stockade
