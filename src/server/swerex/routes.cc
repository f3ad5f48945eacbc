// SWE-ReX's routes. Its clients know of one runtime for each address, so the key and the path name
// the sandbox. It opens with the first request, and /close ends it.

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/random_name.h"
#include "base/text.h"
#include "http/multipart.h"
#include "serve/guest_files.h"
#include "serve/request_fields.h"
#include "server/fields.h"
#include "server/route.h"
#include "server/swerex/shell.h"

namespace stockade::server {
namespace swerex {
namespace {

constexpr std::string_view kProtocol = "swerex";
constexpr size_t kMaxSessions = 64;

struct Runtime final : Lease::State {
  std::map<std::string, std::shared_ptr<Shell>> sessions;
};

// The client imports and calls the class, so its path is always a literal of ours.
Reply Raise(const char* class_path, std::string_view message, Json extra = Json::Object()) {
  const Json raised = Json::Object{{"message", message},
                                   {"class_path", class_path},
                                   {"traceback", ""},
                                   {"extra_info", std::move(extra)}};
  return JsonReply(Json::Object{{"swerexception", raised}}, 511);
}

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

Task<Result<Lease*>> UseRuntime(const Call& call) {
  // An agent must not go on in an empty sandbox as if it were its own.
  if (!call.FindNamed(kProtocol)) STOCKADE_CO_CHECK(call.CheckNamedHasNotEnded(kProtocol));
  auto finding =
      call.UseNamed(kProtocol, DescribeSandbox(Json::Object{{"tiers", call.tenant->LinuxTiers()}}),
                    [](Lease& made) { made.MakeState<Runtime>(); });
  co_return co_await finding;
}

struct Completed {
  std::array<std::string, 2> output;  // Standard output and error.
  int64_t exit_code = 0;
};

// Beyond limits.output it keeps the start, and says so.
Task<Result<Completed>> Complete(Sandbox& sandbox, Json request) {
  STOCKADE_CO_TRY(const auto process, co_await GuestProcess::Start(sandbox, std::move(request)));
  STOCKADE_CO_CHECK(co_await process->Write("", /*end=*/true));
  Completed completed;
  size_t room = sandbox.profile()->policy.limits.output.value.bytes;
  size_t dropped = 0;
  while (true) {
    STOCKADE_CO_TRY(const GuestProcess::Output piece, co_await process->Read());
    if (piece.bytes.empty()) break;
    const size_t kept = std::min(room, piece.bytes.size());
    completed.output.at(piece.is_error ? 1 : 0).append(piece.bytes, 0, kept);
    room -= kept;
    dropped += piece.bytes.size() - kept;
  }
  if (dropped > 0)
    completed.output[1] += Concat("\n[", dropped, " bytes of output were left out]\n");
  STOCKADE_CO_TRY(completed.exit_code, co_await process->Wait());
  co_return completed;
}

Task<Result<Completed>> CompleteCommand(Sandbox& sandbox, std::vector<std::string> argv) {
  return Complete(sandbox, Json::Object{{"argv", Json::Array(argv.begin(), argv.end())}});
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

// As Python's Path.read_text does. Nothing for a byte that `errors` gives no way past.
std::optional<std::string> Decode(std::string_view bytes, bool is_latin, std::string_view errors) {
  std::string text;
  for (size_t size = 0; !bytes.empty(); bytes.remove_prefix(std::max<size_t>(size, 1))) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    size = is_latin && byte >= 0x80 ? 0 : Utf8CharacterSize(bytes);
    if (byte == '\r') {
      if (!bytes.starts_with("\r\n")) text += '\n';
    } else if (size > 0) {
      text += bytes.substr(0, size);
    } else if (is_latin) {
      text += {static_cast<char>(0xc0U | (byte >> 6U)), static_cast<char>(0x80U | (byte & 0x3fU))};
    } else if (errors == "replace") {
      text += "\xef\xbf\xbd";
    } else if (errors == "backslashreplace") {
      text += "\\x" + Hex(bytes.substr(0, 1));
    } else if (errors != "ignore") {
      return std::nullopt;
    }
  }
  return text;
}

Answer ReadText(Call& call) {
  Fields fields(call.body);
  STOCKADE_CO_TRY(const GuestPath path, ReadGuestPath(fields.Text("path")));
  std::string encoding = ToLower(fields.Text("encoding", "utf8"));
  const std::string errors = fields.Text("errors", "strict");
  STOCKADE_CO_CHECK(fields.Check());
  std::erase_if(encoding, [](char letter) { return letter == '-' || letter == '_'; });
  const bool is_latin = encoding == "latin1" || encoding == "iso88591";
  if (!is_latin && encoding != "utf8")
    co_return Failure{ErrorCode::kUnsupported, "Stockade reads only utf-8 and latin-1"};
  STOCKADE_CO_TRY(Lease * lease, co_await UseRuntime(call));
  STOCKADE_CO_TRY(const std::string bytes,
                  co_await ReadGuestFile(lease->sandbox(), path, call.tenant->quotas.body.bytes));
  const std::optional<std::string> text = Decode(bytes, is_latin, errors);
  if (!text) co_return Raise("builtins.UnicodeError", path.text() + " is not valid UTF-8");
  co_return JsonReply(Json::Object{{"content", *text}});
}

Answer WriteText(Call& call) {
  Fields fields(call.body);
  STOCKADE_CO_TRY(const GuestPath path, ReadGuestPath(fields.Text("path")));
  const std::string content = fields.Text("content");
  STOCKADE_CO_CHECK(fields.Check());
  STOCKADE_CO_TRY(Lease * lease, co_await UseRuntime(call));
  STOCKADE_CO_CHECK(co_await WriteGuestFile(lease->sandbox(), path, content));
  co_return JsonReply(Json::Object());
}

// The archive is the client's, so it is unpacked behind the wall.
Task<Status> Unzip(Sandbox& sandbox, std::string_view archive, GuestPath folder) {
  STOCKADE_CO_TRY(const std::string name, RandomName(16));
  STOCKADE_CO_TRY(const GuestPath path, GuestPath::Parse(Concat("/tmp/.upload-", name, ".zip")));
  STOCKADE_CO_CHECK(co_await WriteGuestFile(sandbox, path, archive));
  auto unpacking = CompleteCommand(
      sandbox, {"python3", "-I", "-m", "zipfile", "-e", path.text(), folder.text()});
  const Result<Completed> done = co_await unpacking;
  STOCKADE_CO_CHECK(co_await RemoveGuestPath(sandbox, path));
  if (!done.ok()) co_return done.failure();
  if (done->exit_code == 0) co_return Status();
  co_return Failure{ErrorCode::kInvalid,
                    "the sandbox's python3 cannot unpack the folder: " + done->output[1]};
}

Answer UploadForm(Call& call) {
  STOCKADE_CO_TRY(const std::string body, co_await call.ReadBody());
  STOCKADE_CO_TRY(const auto parts, http::ParseForm(call.exchange.Header("content-type"), body));
  std::map<std::string, std::string_view> form;
  for (const http::FormPart& part : parts) form[part.name] = part.content;
  if (!form.contains("file") || !form.contains("target_path")) {
    co_return Failure{ErrorCode::kInvalid, "the form needs file and target_path"};
  }
  STOCKADE_CO_TRY(const GuestPath path, ReadGuestPath(form["target_path"]));
  STOCKADE_CO_TRY(Lease * lease, co_await UseRuntime(call));
  auto writing = ToLower(form["unzip"]) == "true"
                     ? Unzip(lease->sandbox(), form["file"], path)
                     : WriteGuestFile(lease->sandbox(), path, form["file"]);
  STOCKADE_CO_CHECK(co_await writing);
  co_return JsonReply(Json::Object());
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
