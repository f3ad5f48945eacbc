// A run, as the lines of JSON that answer E2B's /execute.
#ifndef STOCKADE_SERVER_E2B_RESULTS_H_
#define STOCKADE_SERVER_E2B_RESULTS_H_

#include <array>
#include <string>
#include <string_view>

#include "sandbox/owner.h"

namespace stockade::server::e2b {

struct Execution {
  RunReport report;
  Language language = Language::kPython;
};

class ResultLines {
 public:
  // `count` is of its context's runs.
  static std::string Start(int64_t count);
  // A line that is cut waits for its end, so this may give nothing.
  std::string Output(OutputStream stream, std::string_view bytes);
  std::string Ending(const Execution& execution);

 private:
  std::array<std::string, 2> cut_;
};

}  // namespace stockade::server::e2b

#endif  // STOCKADE_SERVER_E2B_RESULTS_H_
