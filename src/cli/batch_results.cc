#include "cli/batch_results.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "base/text.h"
#include "cli/failure_exit.h"
#include "cli/line_reader.h"

namespace stockade {
namespace {

// No list of jobs starts its lines so, which tells a result that was cut short from a user's data.
constexpr std::string_view kLineStart = R"({"job_digest":")";
// The member after the status. Its quotes would be escaped within a string.
constexpr std::string_view kAfterStatus = R"(,"ok":)";
constexpr size_t kMaxLineSize = size_t{2} << 30U;

// A guest's value may pass the parser's limits, so a line of our own is read only to its status.
Result<Json> ReadHead(const Line& line) {
  const std::string_view text = line.bytes;
  const size_t end = text.find(kAfterStatus);
  if (!text.starts_with(kLineStart) || end == std::string_view::npos) return Json::Parse(text);
  return Json::Parse(Concat(text.substr(0, end), '}'));
}

bool WasCutShort(const Line& line) {
  return !line.ended && !line.too_long &&
         (line.bytes.starts_with(kLineStart) || kLineStart.starts_with(line.bytes)) &&
         !Json::Check(line.bytes).ok();
}

Status Resume(const std::string& path, ResultsFile& results) {
  const int fd = results.file.get();
  LineReader lines(fd, path, kMaxLineSize);
  for (;;) {
    STOCKADE_TRY(const std::optional<Line> line, lines.Next());
    if (!line) return {};
    if (line->ended && !line->too_long && line->bytes.empty()) continue;
    if (WasCutShort(*line)) {
      if (ftruncate(fd, static_cast<off_t>(line->offset)) == 0) return {};
      return ErrnoFailure(ErrorCode::kInternal, Concat("cannot repair ", path));
    }
    const Result<Json> head = ReadHead(*line);
    const std::string* digest = head.ok() ? (*head)["job_digest"].string() : nullptr;
    const std::string* status = head.ok() ? (*head)["status"].string() : nullptr;
    if (digest == nullptr || status == nullptr) {
      return Failure{ErrorCode::kInvalid,
                     Concat(path, " was left as it is, because its line ", line->number,
                            " is not a result of `stockade batch`; give --out another file")};
    }
    results.status_by_digest[*digest] = *status;
    if (!line->ended) return WriteAll(fd, "\n");
  }
}

}  // namespace

std::string ResultLine(const JobLabel& label, std::string_view result) {
  std::string line =
      Json(Json::Object{{"job_digest", label.digest}, {"id", label.id}, {"line", label.line}})
          .Dump();
  line.back() = ',';
  return line.append(result.substr(1));
}

std::string InvalidJobLine(const JobLabel& label, std::string_view problem) {
  RunReport report;
  report.Fail(RunStatus::kError, {"InvalidJob", Concat("line ", label.line, ": ", problem)});
  report.exit_code = kFailureExit;
  Json result = report.ToJson();
  result.Set("status", kInvalidStatus);
  result.Set("tier", nullptr);
  return ResultLine(label, result.Dump());
}

Result<ResultsFile> ResultsFile::Open(const std::string& path) {
  // A pipe or a device has no past to resume from.
  struct stat status{};
  const bool resumable = stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode);
  const int flags = (resumable ? O_RDWR : O_WRONLY) | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY;
  ResultsFile results{.file = Fd(open(path.c_str(), flags, 0666))};
  if (!results.file.valid()) return ErrnoFailure(ErrorCode::kInvalid, Concat("cannot open ", path));
  if (!resumable) return results;
  if (flock(results.file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return Failure{ErrorCode::kInvalid, Concat("another batch is writing to ", path)};
  }
  STOCKADE_CHECK(Resume(path, results));
  return results;
}

}  // namespace stockade
