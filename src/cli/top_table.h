// Lays sandboxes out as lines of a given width.
#ifndef STOCKADE_CLI_TOP_TABLE_H_
#define STOCKADE_CLI_TOP_TABLE_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "cli/top_cells.h"
#include "cli/top_survey.h"

namespace stockade::top {

struct Table {
  std::string heading;
  std::vector<std::string> rows;
  std::vector<const Column*> left_out;  // For want of room.
};

Table LayOut(const std::vector<const Sighting*>& sightings, size_t width);

// Cuts text that has no control characters, so that it takes `width` cells at most.
std::string Clip(std::string_view text, size_t width);

// "2 sandboxes, 1 running", and the supervisors that do not answer.
std::string Summary(const Survey& survey);

}  // namespace stockade::top

#endif  // STOCKADE_CLI_TOP_TABLE_H_
