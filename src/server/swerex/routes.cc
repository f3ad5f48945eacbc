// SWE-ReX's routes. Its clients know of one runtime for each address, so the key and the path name
// the sandbox. It opens with the first request, and /close ends it.

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"
#include "serve/request_fields.h"
#include "server/fields.h"
#include "server/swerex/complete.h"
#include "server/swerex/files.h"
#include "server/swerex/runtime.h"

namespace stockade::server {
namespace swerex {
namespace {

constexpr size_t kMaxSessions = 64;

Reply Refuse(const Call& call, const Failure& why) {
  const int status = http::StatusFor(why.code);
  if (call.tenant == nullptr || status == 413 || status == 429 || status == 503) {
    return JsonReply(Json::Object{{"detail", why.message}}, status);
  }
  if (why.code == ErrorCode::kNotFound) return Raise("builtins.FileNotFoundError", why.message);
  if (why.code == ErrorCode::kDenied) return Raise("builtins.PermissionError", why.message);
  if (why.code == ErrorCode::kTimeout)
    return Raise("swerex.exceptions.CommandTimeoutError", why.message);
  return Raise("swerex.exceptions.SwerexException", why.message);
}

Reply NoSession(std::string_view name) {
  return Raise("swerex.exceptions.SessionDoesNotExistError",
               Concat("session ", Quoted(name), " does not exist"));
}

Reply ExitedBadly(std::string_view preface, std::string_view command, int64_t code,
                  std::string_view output) {
  return Raise("swerex.exceptions.NonZeroExitCodeError",
               Concat(preface, preface.empty() ? "" : ": ", "the command ", command,
                      " ended with exit code ", code, ":\n", output));
}

Answer IsAlive(Call& call) {
  STOCKADE_CO_CHECK(co_await UseRuntime(call));
  co_return JsonReply(Json::Object{{"is_alive", true}, {"message", ""}});
}

Answer CreateSession(Call& call) {
  Fields fields(call.body);
  const std::string name = fields.Text("session", "default");
  const std::vector<std::string> sources = fields.Texts("startup_source");
  const Shell::Wait wait{fields.Seconds("startup_timeout")};
  STOCKADE_CO_CHECK(fields.Check());
  STOCKADE_CO_TRY(Lease * lease, co_await UseRuntime(call));
  auto& sessions = lease->state<Runtime>().sessions;
  if (sessions.size() >= kMaxSessions)
    co_return Failure{ErrorCode::kInvalid, "there are too many sessions"};
  const auto shell = std::make_shared<Shell>(call.site.loop, lease->sandbox());
  std::string output;
  if (!sessions.contains(name)) STOCKADE_CO_CHECK(co_await shell->Start());
  if (!sessions.contains(name) && !sources.empty()) {
    const std::string script =
        "source " + Join(sources, "\nsource ");  // As there, each is a word for bash.
    STOCKADE_CO_TRY(const Shell::Seen seen, co_await shell->Run(script, wait));
    output = seen.output;
  }
  if (!sessions.emplace(name, shell).second) {
    co_return Raise("swerex.exceptions.SessionExistsError",
                    Concat("session ", Quoted(name), " already exists"));
  }
  co_return JsonReply(Json::Object{{"output", output}, {"session_type", "bash"}});
}

Reply Observation(const Shell::Seen& seen, const Json& exit_code) {
  return JsonReply(Json::Object{{"output", seen.output},
                                {"exit_code", exit_code},
                                {"failure_reason", ""},
                                {"expect_string", seen.expected},
                                {"session_type", "bash"}});
}

// Nothing of a script with a syntax error may run. One too long for an argument goes unchecked.
Answer RunScript(Sandbox& sandbox, Shell& shell, Fields& fields, Shell::Wait wait) {
  constexpr size_t kMaxArgument = 100'000;
  const std::string script = fields.Text("command");
  const std::string check = fields.Text("check", "raise");
  const std::string preface = fields.Text("error_msg", "");
  STOCKADE_CO_CHECK(fields.Check());
  auto parsing = CompleteCommand(sandbox, {"bash", "-O", "extglob", "-n", "-c", "--",
                                           script.size() <= kMaxArgument ? script : ""});
  STOCKADE_CO_TRY(const Completed parsed, co_await parsing);
  if (parsed.exit_code != 0) {
    co_return Raise(
        "swerex.exceptions.BashIncorrectSyntaxError", parsed.output[1],
        Json::Object{{"bash_stdout", parsed.output[0]}, {"bash_stderr", parsed.output[1]}});
  }
  STOCKADE_CO_TRY(const Shell::Seen seen, co_await shell.Run(script, wait));
  if (check == "raise" && seen.exit_code.value_or(0) != 0)
    co_return ExitedBadly(preface, Quoted(script), *seen.exit_code, seen.output);
  co_return Observation(seen, check != "ignore" && seen.exit_code ? Json(*seen.exit_code) : Json());
}

Answer RunInSession(Call& call) {
  Fields fields(call.body);
  const std::string name = fields.Text("session", "default");
  const bool interrupts = fields.Text("action_type", "bash") == "bash_interrupt";
  const bool is_typed = fields.Flag("is_interactive_command") || fields.Flag("is_interactive_quit");
  const std::string line = fields.Text("command", "");
  const int64_t tries = std::clamp<int64_t>(fields.Whole("n_retry").value_or(3), 0, 100);
  Shell::Wait wait{fields.Seconds("timeout"), fields.Texts("expect")};
  STOCKADE_CO_CHECK(fields.Check());
  STOCKADE_CO_TRY(Lease * lease, co_await UseRuntime(call));
  const auto& sessions = lease->state<Runtime>().sessions;
  if (!sessions.contains(name)) co_return NoSession(name);
  const std::shared_ptr<Shell> shell = sessions.at(name);
  if (!interrupts) STOCKADE_CO_CHECK(call.site.admission.CheckOpen());
  if (!interrupts && !is_typed)
    co_return co_await RunScript(lease->sandbox(), *shell, fields, wait);
  if (interrupts && !wait.limit) wait.limit = std::chrono::milliseconds(200);
  auto acting = interrupts ? shell->Interrupt(tries, wait) : shell->Type(line, wait);
  STOCKADE_CO_TRY(Shell::Seen seen, co_await acting);
  // A program that reads lines itself echoes them.
  std::string_view output = Trim(seen.output);
  if (output.starts_with(line)) output = Trim(output.substr(line.size()));
  seen.output = std::string(output);
  co_return Observation(seen, 0);
}

Answer CloseSession(Call& call) {
  Fields fields(call.body);
  const std::string name = fields.Text("session", "default");
  STOCKADE_CO_CHECK(fields.Check());
  STOCKADE_CO_TRY(Lease * lease, co_await UseRuntime(call));
  const auto entry = lease->state<Runtime>().sessions.extract(name);
  if (entry.empty()) co_return NoSession(name);
  entry.mapped()->Close();
  co_return JsonReply(Json::Object{{"session_type", "bash"}});
}

// As GuestProcess::Start takes it.
Result<Json> ReadCommand(const Json& body, Fields& fields) {
  std::vector<std::string> argv = body["command"].array() != nullptr
                                      ? fields.Texts("command")
                                      : std::vector{fields.Text("command")};
  if (fields.Flag("shell")) argv.insert(argv.begin(), {"sh", "-c"});
  if (fields.Flag("merge_output_streams"))
    argv.insert(argv.begin(), {"sh", "-c", R"(exec "$@" 2>&1)", "sh"});
  STOCKADE_TRY(const GuestPath folder, ReadGuestPath(fields.Text("cwd", "")));
  return Json::Object{{"argv", Json::Array(argv.begin(), argv.end())},
                      {"variables", fields.TextsByName("env")},
                      {"folder", folder.text()}};
}

Answer Execute(Call& call) {
  Fields fields(call.body);
  STOCKADE_CO_TRY(Json request, ReadCommand(call.body, fields));
  const Duration limit = fields.Seconds("timeout").value_or(call.tenant->quotas.lifetime);
  const bool checks = fields.Flag("check");
  const std::string preface = fields.Text("error_msg", "");
  STOCKADE_CO_CHECK(fields.Check());
  STOCKADE_CO_CHECK(call.site.admission.CheckOpen());
  STOCKADE_CO_TRY(Lease * lease, co_await UseRuntime(call));
  const Failure late{ErrorCode::kTimeout,
                     Concat("the command was killed after ", FormatDuration(limit))};
  auto completing = First(call.site.loop, Complete(lease->sandbox(), std::move(request)),
                          FailAfter<Completed>(call.site.loop, limit, late));
  STOCKADE_CO_TRY(const Completed done, co_await completing);
  if (checks && done.exit_code != 0) {
    co_return ExitedBadly(preface, Abbreviate(call.body["command"].Dump(), 500), done.exit_code,
                          done.output[0] + done.output[1]);
  }
  co_return JsonReply(Json::Object{
      {"stdout", done.output[0]}, {"stderr", done.output[1]}, {"exit_code", done.exit_code}});
}

Answer Close(Call& call) {
  (void)call.CheckNamedHasNotEnded(kProtocol);
  if (const auto lease = call.FindNamed(kProtocol))
    STOCKADE_CO_CHECK(call.site.leases.Close(lease));
  co_return JsonReply(Json::Object());
}

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/is_alive", IsAlive},
    {"POST", "/create_session", CreateSession},
    {"POST", "/run_in_session", RunInSession},
    {"POST", "/close_session", CloseSession},
    {"POST", "/execute", Execute},
    {"POST", "/read_file", ReadText},
    {"POST", "/write_file", WriteText},
    {"POST", "/upload", UploadForm, Access::kTenant, Body::kRaw},
    {"POST", "/close", Close},
});

}  // namespace
}  // namespace swerex

Dialect SweRex() { return {swerex::kRoutes, swerex::Refuse}; }

}  // namespace stockade::server
