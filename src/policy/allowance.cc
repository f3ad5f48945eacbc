#include "policy/allowance.h"

#include "base/text.h"
#include "policy/marks.h"
#include "policy/node.h"

namespace stockade {

Result<Allowance> Allowance::Parse(const Node& table) {
  Allowance allowance{.rule = table.Path()};
  for (const Node& node : table.children) {
    if (node.key == "max_requests") {
      STOCKADE_TRY(allowance.max_requests, node.Count());
    } else if (node.key == "max_upload") {
      STOCKADE_TRY(allowance.max_upload, node.Parsed(ParseSize));
    } else if (node.key == "rate") {
      STOCKADE_TRY(allowance.rate, node.Parsed(ParseRate));
    } else if (node.key == "marks") {
      STOCKADE_TRY(allowance.marks, node.Strings());
    } else if (node.key == "unless_marked") {
      STOCKADE_TRY(allowance.unless_marked, node.Strings());
    }
  }
  return allowance;
}

std::vector<std::string> Allowance::Describe() const {
  std::vector<std::string> lines;
  if (max_requests == 0) {
    lines.emplace_back("No request is allowed");
  } else if (max_requests) {
    lines.push_back(Concat("At most ", *max_requests, " request", max_requests == 1 ? "" : "s"));
  }
  if (max_upload) lines.push_back(Concat("At most ", FormatSize(*max_upload), " sent"));
  if (rate) lines.push_back(Concat("A rate of at most ", FormatRate(*rate)));
  DescribeMarks(marks, unless_marked, lines);
  return lines;
}

}  // namespace stockade
