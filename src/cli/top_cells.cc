#include "cli/top_cells.h"

#include <cmath>
#include <cstdint>

#include "base/figures.h"
#include "base/text.h"

namespace stockade::top {
namespace {

constexpr const char* kAbsent = "-";
// Up to this age, the average since its start will do for a sandbox that is seen for the first
// time.
constexpr double kYoungMs = 2000;

double ValueOf(const Json& figures, Figure figure) {
  return static_cast<double>(figures[NameOf(figure)]["value"].IntegerOr(0));
}

// 1.2k, 12k, 123k, 1.2M. There is a unit for each division by `step`.
std::string Scaled(double value, double step, std::string_view units) {
  size_t unit = 0;
  value /= step;
  while (value >= 999.5 && unit + 1 < units.size()) {
    value /= step;
    ++unit;
  }
  if (value >= 9.95) return Concat(std::llround(value), units[unit]);
  const int64_t tenths = std::llround(value * 10);
  return Concat(tenths / 10, '.', tenths % 10, units[unit]);
}

std::string Count(double value) {
  return value < 9999.5 ? Concat(std::llround(value)) : Scaled(value, 1000, "kMGT");
}

std::string Bytes(double value) { return Scaled(value, 1024, "KMGT"); }

std::string Percent(double ms_a_second) { return Count(ms_a_second / 10); }

std::string Age(double ms) {
  const auto seconds = static_cast<int64_t>(ms / 1000);
  if (seconds < 100) return Concat(seconds, 's');
  if (seconds < 100 * 60) return Concat(seconds / 60, 'm');
  return seconds < 48 * 3600 ? Concat(seconds / 3600, 'h') : Concat(seconds / (24 * 3600), 'd');
}

std::string Marked(const Json& reading, const std::string& text) {
  return Concat(reading["trusted"].IsTrue() ? "" : "~", reading["complete"].IsTrue() ? "" : ">",
                text);
}

template <Figure figure, auto format = Count>
std::string Total(const Sighting& sighting) {
  const Json& figures = sighting.now["figures"];
  const Json& reading = figures[NameOf(figure)];
  return reading.is_null() ? kAbsent : Marked(reading, format(ValueOf(figures, figure)));
}

// By the sandbox's own age, so that a late answer distorts nothing.
template <Figure figure, auto format = Count>
std::string PerSecond(const Sighting& sighting) {
  const Json& figures = sighting.now["figures"];
  const Json& reading = figures[NameOf(figure)];
  const double age = ValueOf(figures, Figure::kAge);
  const double elapsed = age - ValueOf(sighting.before, Figure::kAge);
  const double grown = ValueOf(figures, figure) - ValueOf(sighting.before, figure);
  // A reset or a move starts the count anew, perhaps from another source.
  const bool comparable = reading["source"] == sighting.before[NameOf(figure)]["source"];
  if (reading.is_null() || sighting.stale || elapsed <= 0 || grown < 0) return kAbsent;
  if (!comparable && age > kYoungMs) return kAbsent;
  return Marked(reading, format(grown * 1000 / elapsed));
}

std::string Id(const Sighting& sighting) { return EscapeForTerminal(sighting.short_id()); }

std::string Owner(const Sighting& sighting) {
  const int64_t pid = sighting.now["owner"].IntegerOr(0);
  return pid > 0 ? Concat(pid) : kAbsent;
}

std::string TierName(const Sighting& sighting) { return TextOf(sighting, "tier"); }

std::string State(const Sighting& sighting) {
  return sighting.stale ? "silent" : TextOf(sighting, "state");
}

}  // namespace

const std::array<Column, 14> kColumns = {{
    {"ID", Id, 0, true},
    {"OWNER", Owner, 7},
    {"TIER", TierName, 4, true},
    {"STATE", State, 1, true},
    {"AGE", Total<Figure::kAge, Age>, 5},
    {"CPU%", PerSecond<Figure::kCpu, Percent>, 2},
    {"MEM", Total<Figure::kMemory, Bytes>, 3},
    {"PROCS", Total<Figure::kProcesses>, 9},
    {"SYS/S", PerSecond<Figure::kSyscalls>, 6},
    {"OPENED", Total<Figure::kFilesOpened>, 12},
    {"REFUSED", Total<Figure::kFilesRefused>, 13},
    {"CONNS", Total<Figure::kConnections>, 11},
    {"TOOLS", Total<Figure::kToolCalls>, 10},
    {"DENIED", Total<Figure::kDenials>, 8},
}};

std::string CodeOf(const Sighting& sighting) {
  std::string code;
  for (const char next : Trim(sighting.now["code"].StringOr(kAbsent))) {
    const bool after_space = code.ends_with(' ') || code.ends_with('\n');
    const bool is_space = next == ' ' || next == '\t';
    if (!(is_space && after_space) && !(next == '\n' && code.ends_with('\n'))) code += next;
  }
  return EscapeForTerminal(code);
}

std::string TextOf(const Sighting& sighting, std::string_view key) {
  return EscapeForTerminal(sighting.now[key].StringOr(kAbsent));
}

}  // namespace stockade::top
