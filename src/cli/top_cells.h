// The columns of `stockade top`, and a sandbox's text in each. All of it is safe on a terminal.
#ifndef STOCKADE_CLI_TOP_CELLS_H_
#define STOCKADE_CLI_TOP_CELLS_H_

#include <array>
#include <string>
#include <string_view>

#include "cli/top_survey.h"

namespace stockade::top {

struct Column {
  std::string_view title;
  std::string (*cell)(const Sighting&);
  int rank;  // A narrow window loses the highest first, and never 0.
  bool is_text = false;
};

// But for the code, which takes the room that they leave.
extern const std::array<Column, 14> kColumns;

inline constexpr std::string_view kLegend =
    "- not measured   > may be higher   ~ untrusted: counted behind the wall";

// On one line.
std::string CodeOf(const Sighting& sighting);
// A member of the description that is text, or "-".
std::string TextOf(const Sighting& sighting, std::string_view key);

}  // namespace stockade::top

#endif  // STOCKADE_CLI_TOP_CELLS_H_
