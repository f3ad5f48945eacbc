#ifndef STOCKADE_CLI_TERMINAL_FILTER_H_
#define STOCKADE_CLI_TERMINAL_FILTER_H_

#include <string>
#include <string_view>

namespace stockade {

// Spells out all that could drive a terminal, but keeps line ends and tabs.
std::string EscapeLines(std::string_view text);

// The same for a line of JSON, which stays JSON of the same value.
std::string EscapeJson(std::string_view json);

// EscapeLines for a stream, whose pieces may end within a character or a CRLF.
class TerminalFilter {
 public:
  std::string Add(std::string_view bytes);
  std::string Finish();

 private:
  std::string held_;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_TERMINAL_FILTER_H_
