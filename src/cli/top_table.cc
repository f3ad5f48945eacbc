#include "cli/top_table.h"

#include <algorithm>

#include "base/text.h"

namespace stockade::top {
namespace {

constexpr std::string_view kGap = "  ";
constexpr size_t kMinCodeWidth = 16;
// Figures seldom need more, so the columns stand still as they change.
constexpr size_t kMinWidth = 5;

// A column with its text, the title first.
struct Filled {
  const Column* column = nullptr;
  std::vector<std::string> cells;
  size_t width = kMinWidth;
};

Filled Fill(const Column& column, const std::vector<const Sighting*>& sightings) {
  Filled filled{&column, {std::string(column.title)}};
  for (const Sighting* sighting : sightings) filled.cells.push_back(column.cell(*sighting));
  for (const std::string& cell : filled.cells) filled.width = std::max(filled.width, cell.size());
  return filled;
}

std::string Line(const std::vector<Filled>& columns, size_t row) {
  std::string line;
  for (const auto& [column, cells, width] : columns) {
    const std::string padding(width - cells[row].size(), ' ');
    line += column->is_text ? Concat(cells[row], padding, kGap) : Concat(padding, cells[row], kGap);
  }
  return line;
}

}  // namespace

Table LayOut(const std::vector<const Sighting*>& sightings, size_t width) {
  std::vector<Filled> columns;
  columns.reserve(kColumns.size());
  for (const Column& column : kColumns) columns.push_back(Fill(column, sightings));

  Table table;
  while (columns.size() > 1 && Line(columns, 0).size() + kMinCodeWidth > width) {
    const auto least = std::ranges::max_element(
        columns, {}, [](const Filled& filled) { return filled.column->rank; });
    table.left_out.push_back(least->column);
    columns.erase(least);
  }
  std::ranges::sort(table.left_out);
  table.heading = Clip(Line(columns, 0) + "CODE", width);
  for (size_t i = 0; i < sightings.size(); ++i) {
    table.rows.push_back(Clip(Line(columns, i + 1) + CodeOf(*sightings[i]), width));
  }
  return table;
}

// Terminals disagree on widths, so all that may be wide counts as two cells.
std::string Clip(std::string_view text, size_t width) {
  size_t cells = 0;
  size_t kept = 0;  // The bytes that leave room for the ellipsis.
  for (size_t at = 0; at < text.size();) {
    const size_t size = std::max<size_t>(Utf8CharacterSize(text.substr(at)), 1);
    at += size;
    cells += size > 2 ? 2 : 1;
    if (cells < width) kept = at;
    if (cells > width) return Concat(text.substr(0, kept), "…");
  }
  return std::string(text);
}

std::string Summary(const Survey& survey) {
  const std::vector<const Sighting*> all = survey.Sightings();
  const auto running = std::ranges::count_if(all, [](const Sighting* sighting) {
    return !sighting->stale && sighting->now["state"].StringOr("") == "running";
  });
  std::string text =
      Concat(all.size(), all.size() == 1 ? " sandbox, " : " sandboxes, ", running, " running");
  if (all.empty()) text = "No sandboxes";
  for (const pid_t pid : survey.Silent()) text += Concat("; supervisor ", pid, " does not answer");
  return text;
}

}  // namespace stockade::top
