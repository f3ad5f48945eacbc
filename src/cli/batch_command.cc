#include "cli/batch_command.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/text.h"
#include "cli/background.h"
#include "cli/batch_jobs.h"
#include "cli/batch_results.h"
#include "cli/batch_tally.h"
#include "cli/console.h"
#include "cli/cpus.h"
#include "cli/failure_exit.h"
#include "cli/job_runner.h"
#include "cli/stop_signals.h"

namespace stockade {
namespace {

// No job starts while this much waits for a slow reader.
constexpr size_t kMaxUnwritten = size_t{1} << 20U;
constexpr size_t kMaxShownProblems = 20;
constexpr Duration kProgressInterval = std::chrono::milliseconds(100);

Result<std::shared_ptr<JobReader>> OpenJobs(const std::string& path) {
  const bool piped = path == "-";
  Fd file(piped ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return ErrnoFailure(ErrorCode::kInvalid, Concat("cannot open ", path));
  return std::make_shared<JobReader>(std::move(file), piped ? "standard input" : path);
}

Result<ResultsFile> OpenResults(const std::string& path, const std::string& audit_path) {
  if (path == "-") return ResultsFile();
  Result<ResultsFile> results = ResultsFile::Open(path);
  std::error_code absent;
  if (!std::filesystem::equivalent(path, audit_path, absent)) return results;
  return Failure{ErrorCode::kInvalid, Concat(path, " is the audit log; give --out another file")};
}

size_t TerminalWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

class Batch {
 public:
  struct Parts {
    EventLoop& loop;
    JobRunner& runner;
    std::shared_ptr<JobReader> jobs;
    ResultsFile results;  // Without a file, results go to stdout.
    size_t at_once;
    bool json;
  };

  explicit Batch(Parts parts)
      : parts_(std::move(parts)),
        tally_(isatty(STDERR_FILENO) == 1 ? parts_.jobs->Count() : std::nullopt),
        signals_(parts_.loop, [this] { Advance(); }),
        console_(parts_.loop, [this] { Advance(); }),
        reading_(parts_.loop),
        progress_timer_(parts_.loop) {}

  Result<int> Run() {
    if (console_.shows_status()) ShowProgress();
    Advance();
    parts_.loop.Run();
    if (failure_) return *failure_;
    if (console_.error() != 0) return ExitAfterWriteError(console_.error());
    if (signals_.exit_code() != 0) return signals_.exit_code();
    return tally_.all_ok() ? 0 : 1;
  }

 private:
  bool stopping() const { return failure_ || console_.error() != 0 || signals_.exit_code() != 0; }

  // Does all that can be done now. Whatever changes the state calls this last.
  void Advance() {
    JobRunner& runner = parts_.runner;
    if (stopping()) {
      runner.CancelAll();
    } else if (!read_all_) {
      if (runner.running() < parts_.at_once && console_.backlog() < kMaxUnwritten) ReadJob();
      return;
    }
    // The summary waits for the results, so that it never counts one that could not be written.
    if (runner.running() > 0 || !console_.idle()) return;
    if (!std::exchange(summarised_, true)) Summarise();
    if (console_.idle()) parts_.loop.Stop();
  }

  void ReadJob() {
    if (!reading_.idle()) return;
    reading_.Start([jobs = parts_.jobs] { return jobs->Next(); },
                   [this](Result<std::optional<Job>> job) {
                     if (!job.ok()) Fail(job.failure());
                     if (!stopping()) read_all_ = !*job;
                     if (!stopping() && *job) Start(**std::move(job));
                     Advance();
                   });
  }

  void Start(Job job) {
    for (const std::string& key : job.new_unknown_keys) {
      console_.Note(Concat("line ", job.label.line, ": \"", key, "\" has no effect; a job's keys ",
                           "are id, language, code, stdin, inputs and timeout"));
    }
    const auto& earlier = parts_.results.status_by_digest;
    const auto found = earlier.find(job.label.digest);
    // A job may be killed by an operator, or with its worker, which says nothing about its code.
    if (found != earlier.end() && found->second != NameOf(RunStatus::kKilled)) {
      tally_.Add(found->second, true);
      return;
    }
    if (!job.problem.empty()) return RecordInvalid(job.label, job.problem);
    const auto done = [this, label = std::move(job.label)](const Result<JobResult>& result) {
      Finish(label, result);
      Advance();
    };
    const Status submitted = parts_.runner.Submit(std::move(job.request), done);
    if (!submitted.ok()) Fail(submitted.failure());
  }

  void Finish(const JobLabel& label, const Result<JobResult>& result) {
    if (!result.ok()) {
      const Failure& why = result.failure();
      return why.code == ErrorCode::kInvalid ? RecordInvalid(label, why.message) : Fail(why);
    }
    const bool interrupted = result->status == NameOf(RunStatus::kCancelled) ||
                             (result->status == NameOf(RunStatus::kKilled) && stopping());
    if (!interrupted) Record(result->status, ResultLine(label, result->json));
  }

  void RecordInvalid(const JobLabel& label, std::string_view problem) {
    if (++problems_ <= kMaxShownProblems) console_.Note(Concat("line ", label.line, ": ", problem));
    Record(kInvalidStatus, InvalidJobLine(label, problem));
  }

  void Record(std::string_view status, std::string line) {
    const Fd& file = parts_.results.file;
    console_.JsonLine(file.valid() ? file.get() : STDOUT_FILENO, std::move(line));
    tally_.Add(status, false);
  }

  void Fail(const Failure& why) {
    if (!failure_) failure_ = why;
  }

  void ShowProgress() {
    if (console_.backlog() < kMaxUnwritten) {
      console_.ShowStatus(tally_.ProgressBar(TerminalWidth() - 1));
    }
    progress_timer_.Set(kProgressInterval, [this] { ShowProgress(); });
  }

  void Summarise() {
    progress_timer_.Cancel();
    console_.ShowStatus("");
    if (console_.error() != 0 || (failure_ && tally_.empty())) return;
    const bool has_file = parts_.results.file.valid();
    if (parts_.json) {
      Json summary = tally_.ToJson();
      summary.Set("complete", !stopping());
      console_.JsonLine(has_file && !failure_ ? STDOUT_FILENO : STDERR_FILENO, summary.Dump());
      return;
    }
    console_.Note(tally_.Summary());
    if (!stopping()) return;
    console_.Note(has_file ? "stopped early; the same command resumes" : "stopped early");
  }

  Parts parts_;
  BatchTally tally_;
  StopSignals signals_;
  Console console_;
  Background reading_;
  Timer progress_timer_;
  std::optional<Failure> failure_;
  size_t problems_ = 0;
  bool read_all_ = false;
  bool summarised_ = false;
};

}  // namespace

Result<int> BatchCommand(const BatchOptions& options) {
  STOCKADE_TRY(size_t at_once, JobsAtOnce(options.jobs));
  STOCKADE_TRY(std::shared_ptr<JobReader> jobs, OpenJobs(options.path));
  EventLoop loop;
  STOCKADE_TRY(const auto runner, options.ray ? RunJobsOnRay(loop, options.sandbox, *options.ray)
                                              : RunJobsHere(loop, options.sandbox));
  if (!options.jobs) at_once = runner->cpus();
  STOCKADE_TRY(ResultsFile results, OpenResults(options.out.value_or("-"), runner->audit_path()));
  return Batch({loop, *runner, std::move(jobs), std::move(results), at_once, options.json}).Run();
}

}  // namespace stockade
