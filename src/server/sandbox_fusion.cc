// SandboxFusion's /run_code: a script in a fresh sandbox, told as if a process had run it.

#include <array>
#include <tuple>
#include <utility>

#include "base/base64.h"
#include "base/text.h"
#include "gate/signatures.h"
#include "serve/guest_files.h"
#include "serve/guest_run.h"
#include "serve/request_fields.h"
#include "server/assets.h"
#include "server/fields.h"
#include "server/one_run.h"

namespace stockade::server {
namespace {

constexpr Duration kUsualTimeout = std::chrono::seconds(10);

struct Job {
  RunRequest run;
  std::string description;
  std::string lack;  // All that it prints if the sandbox lacks its interpreter.
  std::vector<std::pair<GuestPath, std::string>> files;
  std::vector<std::string> wanted_files;
};

Reply Outcome(std::string_view status, std::string_view message, Json result = {},
              Json files = Json::Object()) {
  return JsonReply(Json::Object{{"status", status},
                                {"message", message},
                                {"compile_result", nullptr},
                                {"run_result", std::move(result)},
                                {"executor_pod_name", nullptr},
                                {"files", std::move(files)}});
}

// As there, what goes wrong with a well-formed request comes with 200, unless it is worth a retry.
Reply Refuse(const Call& /*call*/, const Failure& why) {
  Reply reply = Outcome("SandboxError", why.message);
  const int status = http::StatusFor(why.code);
  if (status < 500 || status == 503) reply.status = status;
  return reply;
}

Status ReadFiles(const Json& files, Job& job) {
  if (files.object() == nullptr) return {};
  for (const auto& [name, content] : *files.object()) {
    if (content.is_null()) continue;
    std::string text(content.StringOr("?"));
    std::erase(text, '\n');
    std::optional<std::string> bytes = DecodeBase64(text);
    if (!bytes)
      return Failure{ErrorCode::kInvalid, Concat("the file ", Quoted(name), " is not Base64")};
    STOCKADE_TRY(GuestPath path, ReadGuestPath(name));
    job.files.emplace_back(std::move(path), *std::move(bytes));
  }
  return {};
}

// On a Linux tier the script gets a process of its own, since its threads, its children, its exit
// handlers and `__file__` behave otherwise in a lasting interpreter.
void RunAsProgram(Job& job) {
  std::string_view program = "python3";
  std::string_view file = ".script.py";
  if (job.run.language == Language::kJavaScript)
    std::tie(program, file) = std::pair("node", ".script.js");
  if (job.run.language == Language::kShell)
    std::tie(program, file) = std::pair("bash", ".script.sh");
  job.lack = Concat("this sandbox has no ", program);
  job.run.code = Concat("command -v ", program, " >/dev/null || { printf '", job.lack,
                        "' >&2; exit 127; }\n", "printf %s ", ShellWord(job.run.code), " >", file,
                        '\n', "PYTHONUNBUFFERED=1 ", program, " \"$PWD/", file, '"');
  job.run.language = Language::kShell;
}

// WASM has no process to end, so a script that may rely on that is followed by script_end.py.
Task<Result<RunReport>> RunScript(Sandbox& sandbox, RunRequest request) {
  const auto mentions = [&request](const char* word) {
    return request.code.find(word) != std::string::npos;
  };
  const bool needs_end =
      request.language == Language::kPython && (mentions("atexit") || mentions("open("));
  RunRequest end{.code = std::string(needs_end ? Asset("script_end.py") : ""),
                 .timeout = request.timeout};
  auto running = RunIn(sandbox, std::move(request));
  STOCKADE_CO_TRY(RunReport report, co_await running);
  if (!needs_end || (report.status != RunStatus::kOk && report.status != RunStatus::kError))
    co_return report;
  auto ending = RunIn(sandbox, std::move(end));
  STOCKADE_CO_TRY(const RunReport last, co_await ending);
  report.stdout_bytes += last.stdout_bytes;
  report.stderr_bytes += last.stderr_bytes;
  if (last.error)
    std::tie(report.status, report.error, report.exit_code) =
        std::tie(last.status, last.error, last.exit_code);
  co_return report;
}

// The limits that it names are ceilings, so the policy's hold where they are lower.
Result<Job> ReadJob(const Json& body, const Tenant& tenant) {
  Fields fields(body);
  Job job{.run = {.code = fields.Text("code"),
                  .stdin_bytes = fields.Text("stdin", ""),
                  .timeout = fields.Seconds("run_timeout").value_or(kUsualTimeout)},
          .wanted_files = fields.Texts("fetch_files")};
  const std::string language = fields.Text("language");
  const int64_t mebibytes = fields.Whole("memory_limit_MB").value_or(-1);
  STOCKADE_CHECK(ReadFiles(fields.Object("files"), job));
  STOCKADE_CHECK(fields.Check());
  if (job.wanted_files.size() > RunReport::kMaxListed) {
    return Failure{ErrorCode::kTooLarge,
                   Concat("fetch_files has more than ", RunReport::kMaxListed, " names")};
  }
  const Result<Language> known = ParseLanguage(language);
  if (!known.ok()) {
    return Failure{ErrorCode::kUnsupported, Concat("Stockade does not run ", Quoted(language),
                                                   ", only python, nodejs and bash")};
  }
  job.run.language = *known;
  Json narrower = Json::Object{{"tiers", tenant.LinuxTiers()}};
  if (narrower["tiers"] != Json(Json::Array{"wasm"})) RunAsProgram(job);
  if (mebibytes > 0 && std::cmp_less(mebibytes, tenant.policy().limits.memory.value.bytes >> 20U)) {
    narrower.Set("limits", Json::Object{{"memory", Concat(mebibytes, "MiB")}});
  }
  job.description = DescribeSandbox(narrower);
  return job;
}

// As there, a name that is no file is left out.
Task<Result<Json>> FetchFiles(Sandbox& sandbox, const Job& job, size_t room) {
  Json files = Json::Object();
  for (const std::string& name : job.wanted_files) {
    STOCKADE_CO_TRY(GuestPath path, ReadGuestPath(name));
    const Result<std::string> bytes = co_await ReadGuestFile(sandbox, std::move(path), room);
    if (bytes.ok()) {
      room -= bytes->size();
      files.Set(name, EncodeBase64(*bytes));
    } else if (bytes.failure().code != ErrorCode::kNotFound &&
               bytes.failure().code != ErrorCode::kInvalid) {
      co_return Failure{ErrorCode::kInternal, bytes.failure().message};
    }
  }
  co_return files;
}

// A trainer must not take these for a wrong answer.
bool IsOurFault(const RunReport& report) {
  if (report.status == RunStatus::kKilled) return !report.was_runaway;
  return report.status == RunStatus::kCancelled || report.never_started;
}

Reply Tell(const RunReport& report, Json files) {
  const bool late = report.status == RunStatus::kTimeout;
  const bool told = !report.error || late ||
                    (report.status == RunStatus::kError && report.error->type == "SystemExit");
  std::string_view ending = late ? "TimeLimitExceeded" : "Finished";
  if (IsOurFault(report)) ending = "Error";
  const Json result =
      Json::Object{{"status", ending},
                   {"execution_time", report.usage.wall_ms / 1000},
                   {"return_code", ending == "Finished" ? Json(report.exit_code) : Json()},
                   {"stdout", report.stdout_bytes},
                   {"stderr", report.stderr_bytes + (told ? "" : FailureText(report))}};
  if (IsOurFault(report)) return Outcome("SandboxError", report.error->message, result);
  const std::string note =
      report.dropped_bytes == 0
          ? ""
          : Concat(report.dropped_bytes, " bytes of output were left out (limits.output)");
  return Outcome(report.status == RunStatus::kOk ? "Success" : "Failed", note, result,
                 std::move(files));
}

Answer RunCode(Call& call) {
  STOCKADE_CO_TRY(Job job, ReadJob(call.body, *call.tenant));
  STOCKADE_CO_TRY(const auto run,
                  co_await OneRun::Open(call, "sandboxfusion", std::move(job.description)));
  Sandbox& sandbox = run->sandbox();
  for (const auto& [path, bytes] : job.files)
    STOCKADE_CO_CHECK(co_await WriteGuestFile(sandbox, path, bytes));
  auto running = RunScript(sandbox, std::move(job.run));
  STOCKADE_CO_TRY(const RunReport report, co_await running);
  if (report.exit_code == 127 && !job.lack.empty() && report.stderr_bytes == job.lack)
    co_return Failure{ErrorCode::kUnsupported, job.lack};
  if (IsOurFault(report)) co_return Tell(report, Json());
  STOCKADE_CO_TRY(Json files, co_await FetchFiles(sandbox, job, call.tenant->quotas.body.bytes));
  STOCKADE_CO_CHECK(sandbox.Close());
  co_return Tell(report, std::move(files));
}

Answer Ping(Call& /*call*/) { co_return JsonReply("pong"); }

Answer RunJupyter(Call& /*call*/) {
  co_return Failure{ErrorCode::kUnsupported, "Stockade has no /run_jupyter: use /run_code"};
}

constexpr auto kRoutes = std::to_array<Route>({
    {"POST", "/run_code", RunCode},
    {"POST", "/run_jupyter", RunJupyter},
    {"GET", "/v1/ping", Ping},
});

}  // namespace

Dialect SandboxFusion() { return {kRoutes, Refuse}; }

}  // namespace stockade::server
