#include "cli/text_table.h"

#include <algorithm>

namespace stockade {
namespace {

constexpr size_t kGap = 2;

// In characters, not bytes.
size_t WidthOf(const std::string& text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
}

}  // namespace

std::string Tabulate(const TextTable& rows) {
  std::vector<size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], WidthOf(row[i]));
  }
  std::string text;
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      text += row[i];
      if (i + 1 < row.size()) text.append(widths[i] + kGap - WidthOf(row[i]), ' ');
    }
    text += '\n';
  }
  return text;
}

}  // namespace stockade
