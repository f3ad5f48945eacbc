// The lines that a batch writes, and the file from which it resumes.
#ifndef STOCKADE_CLI_BATCH_RESULTS_H_
#define STOCKADE_CLI_BATCH_RESULTS_H_

#include <string>
#include <string_view>
#include <unordered_map>

#include "base/fd.h"
#include "base/result.h"
#include "cli/batch_jobs.h"

namespace stockade {

// The status of a line that could not be run. No guest can cause it.
inline constexpr std::string_view kInvalidStatus = "invalid";

// `result` is the text of a JSON object with members.
std::string ResultLine(const JobLabel& label, std::string_view result);
std::string InvalidJobLine(const JobLabel& label, std::string_view problem);

struct ResultsFile {
  // Locks the file against other batches, and removes a last line that was cut short. Changes
  // nothing, and fails, if any line is not a batch's result.
  static Result<ResultsFile> Open(const std::string& path);

  Fd file;  // For appending.
  std::unordered_map<std::string, std::string> status_by_digest;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_BATCH_RESULTS_H_
