#include "cli/bench_chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "base/text.h"
#include "cli/bench_report.h"

namespace stockade {
namespace {

constexpr int kWidth = 760;
constexpr int kMargin = 24;
constexpr int kBarsStart = 170;
constexpr int kLongestBar = 480;
constexpr int kRow = 22;
constexpr int kBarHeight = 16;
constexpr size_t kNoteColumns = 105;

// By Tier. People with any common colour blindness can tell them apart.
constexpr std::array kColours = {"#0072b2", "#009e73", "#56b4e9", "#e69f00", "#cc79a7"};
constexpr std::string_view kFaint = R"(fill="#59636e")";

std::string Escaped(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    const bool special = letter == '<' || letter == '>' || letter == '&';
    escaped += special ? Concat("&#", int{letter}, ';') : std::string(1, letter);
  }
  return escaped;
}

std::string Text(int x, int y, std::string_view attributes, std::string_view markup) {
  return Concat(R"(<text x=")", x, R"(" y=")", y, "\" ", attributes, '>', markup, "</text>\n");
}

// SVG does not wrap text.
std::vector<std::string> Wrapped(std::string_view text) {
  std::vector<std::string> lines;
  while (text.size() > kNoteColumns) {
    const size_t end = std::min(text.rfind(' ', kNoteColumns), text.find(' ', kNoteColumns));
    if (end == std::string_view::npos) break;
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  lines.emplace_back(text);
  return lines;
}

// `y` is the baseline of the last line so far.
std::string Panel(const Measure& measure, const std::vector<Bar>& bars, int& y) {
  y += kRow + kBarHeight;
  std::string panel =
      Text(kMargin, y, "",
           Concat(R"(<tspan font-weight="bold">)", measure.title, R"(</tspan><tspan dx="10" )",
                  kFaint, '>', measure.meaning, "</tspan>"));
  for (const Bar& bar : bars) {
    y += kRow;
    const int length = std::max(1, static_cast<int>(std::lround(bar.length * kLongestBar)));
    panel += Text(kBarsStart - 10, y, R"(text-anchor="end")", bar.label);
    panel += Concat(R"(<rect x=")", kBarsStart, R"(" y=")", y - kBarHeight + 3, R"(" width=")",
                    length, R"(" height=")", kBarHeight, R"(" fill=")",
                    kColours.at(static_cast<size_t>(bar.tier)), "\"/>\n");
    panel += Text(kBarsStart + length + 8, y, "", bar.value);
  }
  return panel;
}

}  // namespace

std::string BenchChart(const std::vector<TierFigures>& tiers) {
  constexpr std::string_view kTitle = "Stockade's tiers on this machine";
  int y = kMargin + kBarHeight;
  std::string body = Text(kMargin, y, R"(font-size="19" font-weight="bold")", kTitle);
  y += kRow;
  body += Text(kMargin, y, kFaint, "Medians; less is better. Each panel has its own scale.");
  for (size_t measure = 0; measure < kMeasures.size(); ++measure) {
    const std::vector<Bar> bars = BarsOf(tiers, measure);
    if (!bars.empty()) body += Panel(kMeasures.at(measure), bars, y);
  }
  y += kBarHeight;
  for (const std::string& note : NotesOn(tiers)) {
    for (const std::string& line : Wrapped(note)) {
      y += kBarHeight;
      body += Text(kMargin, y, Concat(R"(font-size="12" )", kFaint), Escaped(line));
    }
  }
  y += kMargin;
  return Concat(R"(<svg xmlns="http://www.w3.org/2000/svg" role="img" width=")", kWidth,
                R"(" height=")", y, R"(" viewBox="0 0 )", kWidth, ' ', y,
                R"(" font-family="sans-serif" font-size="13" fill="#1f2328">)", "\n<title>", kTitle,
                "</title>\n", R"(<rect width="100%" height="100%" fill="white"/>)", '\n', body,
                "</svg>\n");
}

}  // namespace stockade
