// Reads the jobs of a batch, one at a time.
#ifndef STOCKADE_CLI_BATCH_JOBS_H_
#define STOCKADE_CLI_BATCH_JOBS_H_

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/fd.h"
#include "base/json.h"
#include "base/result.h"
#include "cli/line_reader.h"
#include "sandbox/owner.h"

namespace stockade {

// What a result says of the job that it belongs to.
struct JobLabel {
  // Differs between jobs that differ in their id or in what they run, but not in their line.
  std::string digest;
  Json id;  // Null if the line has no id of its own.
  size_t line = 0;
};

struct Job {
  JobLabel label;
  std::string problem;  // Why the line is no job, if it is none.
  RunRequest request;
  std::vector<std::string> new_unknown_keys;  // Those that no earlier line had.
};

class JobReader {
 public:
  static constexpr size_t kMaxLineSize = size_t{128} << 20U;
  static constexpr size_t kMaxIdSize = 1024;

  // `name` is for messages.
  JobReader(Fd file, std::string name);

  // How many jobs a regular file has. Only before the first Next.
  std::optional<size_t> Count() const;
  // Nothing at the end. May block. A bad line is a Job with a problem, not a failure.
  Result<std::optional<Job>> Next();

 private:
  Status Parse(const Line& line, Job& job);
  Status ReadId(const Json& id, JobLabel& label);
  void NoteUnknownKeys(const Json::Object& members, Job& job);

  Fd file_;
  LineReader lines_;
  bool has_jobs_ = false;
  std::unordered_map<std::string, size_t> line_of_id_;
  std::set<std::string> unknown_keys_;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_BATCH_JOBS_H_
