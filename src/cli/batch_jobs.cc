#include "cli/batch_jobs.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/encoding.h"
#include "base/text.h"
#include "base/units.h"
#include "gate/sha256.h"

namespace stockade {
namespace {

constexpr std::array<std::string_view, 6> kKeys = {"id",    "language", "code",
                                                   "stdin", "inputs",   "timeout"};
constexpr size_t kMaxUnknownKeys = 20;
constexpr size_t kDigestSize = 32;

Failure Invalid(std::string message) { return {ErrorCode::kInvalid, std::move(message)}; }

std::string Digest(const Json& json) { return Sha256(json.Dump()).substr(0, kDigestSize); }

// In any encoding: NULs and byte-order marks count as space.
bool IsBlank(const Line& line) {
  constexpr std::string_view kSpace(" \t\0\xEF\xBB\xBF\xFE\xFF", 8);
  return !line.too_long && line.bytes.find_first_not_of(kSpace) == std::string::npos;
}

Result<Json> ParseObject(const Line& line) {
  if (line.too_long) {
    return Invalid(Concat("it is longer than ", FormatSize({JobReader::kMaxLineSize})));
  }
  const Result<std::string> text = DecodeText(line.bytes);
  if (!text.ok()) return Invalid("it is not UTF-8 text; save the file as UTF-8");
  Result<Json> json = Json::Parse(*text);
  if (json.ok() && json->object() != nullptr) return json;
  constexpr std::string_view kForm = "each job must be one JSON object, on a line of its own";
  if (json.ok()) return Invalid(std::string(kForm));
  // The parser counts lines too, and has seen only this one.
  std::string why = json.failure().message;
  constexpr std::string_view kOwnLine = "line 1, ";
  if (const size_t at = why.find(kOwnLine); at != std::string::npos) why.erase(at, kOwnLine.size());
  return Invalid(Concat(why, "; ", kForm));
}

Result<std::string_view> TextOr(const Json& job, std::string_view key, std::string_view otherwise) {
  if (job[key].is_null() || job[key].string() != nullptr) return job[key].StringOr(otherwise);
  return Invalid(Concat('"', key, "\" must be a string"));
}

Result<Duration> ReadTimeout(const Json& timeout) {
  // Fixed notation, since a duration has no exponent.
  const std::string text = timeout.real() != nullptr
                               ? std::to_string(*timeout.real())
                               : std::string(timeout.StringOr(timeout.Dump()));
  Result<Duration> duration = ParseDuration(text);
  if (duration.ok()) return duration;
  return Invalid(Concat("\"timeout\": ", duration.failure().message));
}

Status ReadRequest(const Json& job, RunRequest& request) {
  if (job["code"].is_null()) return Invalid("the job has no \"code\"");
  STOCKADE_TRY(request.code, TextOr(job, "code", ""));
  STOCKADE_TRY(request.stdin_bytes, TextOr(job, "stdin", ""));
  STOCKADE_TRY(const std::string_view language, TextOr(job, "language", "python"));
  STOCKADE_TRY(request.language, ParseLanguage(language));
  if (const Json& inputs = job["inputs"]; !inputs.is_null()) {
    if (inputs.object() == nullptr) return Invalid("\"inputs\" must be an object");
    request.inputs = inputs.Dump();
  }
  if (!job["timeout"].is_null()) {
    STOCKADE_TRY(request.timeout, ReadTimeout(job["timeout"]));
  }
  return {};
}

}  // namespace

JobReader::JobReader(Fd file, std::string name)
    : file_(std::move(file)), lines_(file_.get(), std::move(name), kMaxLineSize) {}

std::optional<size_t> JobReader::Count() const {
  struct stat status{};
  if (fstat(file_.get(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const off_t start = lseek(file_.get(), 0, SEEK_CUR);
  LineReader lines(file_.get(), "", kMaxLineSize);
  size_t count = 0;
  for (auto line = lines.Next(); line.ok() && *line; line = lines.Next()) {
    if (!IsBlank(**line)) ++count;
  }
  lseek(file_.get(), start, SEEK_SET);
  return count;
}

Result<std::optional<Job>> JobReader::Next() {
  for (;;) {
    STOCKADE_TRY(const std::optional<Line> line, lines_.Next());
    // What a failed export leaves must not pass as a batch in which all went well.
    if (!line && !has_jobs_) return Invalid(Concat(lines_.name(), " holds no jobs"));
    if (!line) return std::nullopt;
    if (IsBlank(*line)) continue;
    has_jobs_ = true;
    Job job{.label = {.line = line->number}};
    if (const Status parsed = Parse(*line, job); !parsed.ok()) {
      job.problem = parsed.failure().message;
      job.label.digest = Digest(Json::Array{line->number, job.label.id, job.problem});
    }
    return job;
  }
}

Status JobReader::Parse(const Line& line, Job& job) {
  STOCKADE_TRY(const Json json, ParseObject(line));
  NoteUnknownKeys(*json.object(), job);
  STOCKADE_CHECK(ReadId(json["id"], job.label));
  RunRequest& request = job.request;
  STOCKADE_CHECK(ReadRequest(json, request));
  job.label.digest =
      Digest(Json::Array{job.label.id, NameOf(request.language), request.code, request.stdin_bytes,
                         request.inputs, request.timeout ? request.timeout->count() : -1});
  return {};
}

Status JobReader::ReadId(const Json& id, JobLabel& label) {
  if (id.is_null()) return Invalid("the job has no \"id\"");
  if (id.string() == nullptr && id.integer() == nullptr) {
    return Invalid("\"id\" must be a string or an integer");
  }
  if (id.StringOr("").size() > kMaxIdSize) {
    return Invalid(Concat("\"id\" is longer than ", kMaxIdSize, " bytes"));
  }
  const auto [first, is_new] = line_of_id_.emplace(id.Dump(), label.line);
  if (!is_new) {
    return Invalid(
        Concat("the id ", first->first, " is a duplicate of line ", first->second, "'s"));
  }
  label.id = id;
  return {};
}

void JobReader::NoteUnknownKeys(const Json::Object& members, Job& job) {
  for (const auto& [key, value] : members) {
    if (unknown_keys_.size() == kMaxUnknownKeys) return;
    if (std::ranges::find(kKeys, key) != kKeys.end()) continue;
    const auto [shown, is_new] = unknown_keys_.insert(Abbreviate(key, 80));
    if (is_new) job.new_unknown_keys.push_back(*shown);
  }
}

}  // namespace stockade
