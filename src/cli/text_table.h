#ifndef STOCKADE_CLI_TEXT_TABLE_H_
#define STOCKADE_CLI_TEXT_TABLE_H_

#include <string>
#include <vector>

namespace stockade {

using TextTable = std::vector<std::vector<std::string>>;

// A line for each row, with the columns aligned.
std::string Tabulate(const TextTable& rows);

}  // namespace stockade

#endif  // STOCKADE_CLI_TEXT_TABLE_H_
