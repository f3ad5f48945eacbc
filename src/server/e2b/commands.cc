#include "server/e2b/commands.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstring>
#include <utility>

#include "base/base64.h"
#include "base/text.h"
#include "server/e2b/box.h"
#include "server/e2b/connect.h"
#include "server/fields.h"

namespace stockade::server::e2b {
namespace {

constexpr size_t kMaxBacklog = 256 << 10;
constexpr size_t kMaxRunning = 1024;
constexpr size_t kMaxEnded = 256;
constexpr size_t kMaxListedConfig = 16 << 10;
constexpr int64_t kAboveAllPids = int64_t{1} << 22;

std::string Event(const char* kind, Json::Object fields) {
  return Envelope(Json::Object{{"event", Json::Object{{kind, std::move(fields)}}}});
}

// In the words of Go's os.ProcessState, which clients show.
std::string EndEvent(int64_t code, int64_t signal) {
  const char* name = signal > 0 && signal < NSIG ? sigdescr_np(static_cast<int>(signal)) : nullptr;
  const bool exited = name == nullptr;
  const std::string status = exited ? Concat("exit status ", code) : "signal: " + ToLower(name);
  Json::Object end = {{"exitCode", exited ? code : -1}, {"exited", exited}, {"status", status}};
  if (code != 0) end.emplace_back("error", status);
  return Event("end", std::move(end));
}

void Tell(Commands::Command& command, const std::string& bytes) {
  std::erase_if(command.watchers, [](const auto& weak) { return weak.expired(); });
  for (const auto& weak : command.watchers) weak.lock()->Push(bytes);
}

bool IsBehind(const std::weak_ptr<http::Feed>& watcher) {
  return !watcher.expired() && watcher.lock()->backlog() > kMaxBacklog;
}

// As GuestProcess::Start takes it.
Result<Json> Translate(const Json& request) {
  Fields fields(request["process"]);
  Json::Array argv = {fields.Text("cmd")};
  for (std::string& word : fields.Texts("args")) argv.emplace_back(std::move(word));
  Json start = Json::Object{{"argv", std::move(argv)}, {"variables", fields.TextsByName("envs")}};
  STOCKADE_TRY(const GuestPath folder, ReadPath(fields.Text("cwd", "")));
  STOCKADE_CHECK(fields.Check());
  start.Set("folder", folder.text());
  if (!request["pty"].is_null()) {
    const Json& size = request["pty"]["size"];
    start.Set("terminal", Json::Object{{"rows", size["rows"]}, {"columns", size["cols"]}});
  }
  return start;
}

}  // namespace

Task<Result<std::shared_ptr<http::Feed>>> Commands::Start(Json request,
                                                          std::optional<Duration> limit) {
  STOCKADE_CO_TRY(Json start, Translate(request));
  if (running_.size() >= kMaxRunning)
    co_return Failure{ErrorCode::kBusy, "too many commands are running"};
  const auto command = std::make_shared<Command>();
  command->has_terminal = start.Find("terminal") != nullptr;
  command->config =
      request["process"].Dump().size() <= kMaxListedConfig
          ? request["process"]
          : Json::Object{{"cmd", Abbreviate(request["process"]["cmd"].StringOr(""), 200)}};
  STOCKADE_CO_TRY(command->process, co_await GuestProcess::Start(sandbox_, std::move(start)));
  GuestProcess& process = *command->process;
  command->pid = process.pid() > 0 ? process.pid() : kAboveAllPids + process.number();
  // Old clients say nothing, and expect it open.
  if (!command->has_terminal && request["stdin"] == Json(false)) {
    STOCKADE_CO_CHECK(co_await process.Write("", /*end=*/true));
  }
  std::shared_ptr<http::Feed> feed = Watch(*command);
  running_[process.number()] = command;
  pumps_.Start(Pump(command, limit));
  co_return feed;
}

std::shared_ptr<http::Feed> Commands::Watch(Command& command) {
  auto feed = std::make_shared<http::Feed>(loop_, Event("keepalive", {}));
  feed->Push(Event("start", {{"pid", command.pid}}));
  std::erase_if(command.watchers, [](const auto& weak) { return weak.expired(); });
  command.watchers.push_back(feed);
  return feed;
}

Result<std::shared_ptr<http::Feed>> Commands::Connect(const Json& selector) {
  const Result<std::shared_ptr<Command>> running = Find(selector);
  if (running.ok()) return Watch(**running);
  const auto latest =
      std::ranges::find(ended_.rbegin(), ended_.rend(), selector["pid"].IntegerOr(0), &Ended::pid);
  if (latest == ended_.rend()) return running.failure();
  auto feed = std::make_shared<http::Feed>(loop_);
  feed->Push(Event("start", {{"pid", latest->pid}}) + latest->event + LastEnvelope(Status()));
  feed->End();
  return feed;
}

Task<Status> Commands::Pump(std::shared_ptr<Command> command, std::optional<Duration> limit) {
  const Failure late{ErrorCode::kTimeout, "the command was killed at its time-out"};
  auto relaying =
      limit ? First(loop_, Relay(*command), FailAfter<std::monostate>(loop_, *limit, late))
            : Relay(*command);
  const Status outcome = co_await relaying;
  if (!outcome.ok()) command->process->Signal(SIGKILL);
  Tell(*command, LastEnvelope(outcome));
  for (const auto& weak : command->watchers) weak.lock()->End();
  running_.erase(command->process->number());
  co_return Status();
}

// What it prints while nobody watches is dropped, and a slow watcher holds it up.
Task<Status> Commands::Relay(Command& command) {
  Timer pause(loop_);
  while (true) {
    STOCKADE_CO_TRY(const GuestProcess::Output output, co_await command.process->Read());
    if (output.bytes.empty()) break;
    const char* stream = output.is_error ? "stderr" : "stdout";
    Tell(command,
         Event("data", {{command.has_terminal ? "pty" : stream, EncodeBase64(output.bytes)}}));
    while (std::ranges::any_of(command.watchers, IsBehind))
      co_await Sleep(pause, std::chrono::milliseconds(5));
  }
  STOCKADE_CO_TRY(const int64_t code, co_await command.process->Wait());
  if (ended_.size() == kMaxEnded) ended_.pop_front();
  ended_.push_back({command.pid, EndEvent(code, command.process->fatal_signal())});
  Tell(command, ended_.back().event);
  co_return Status();
}

Result<std::shared_ptr<Commands::Command>> Commands::Find(const Json& selector) const {
  for (const auto& [number, command] : running_) {
    if (selector["pid"].IntegerOr(0) == command->pid) return command;
  }
  return Failure{ErrorCode::kNotFound, "no command with this pid is running"};
}

Json Commands::List() const {
  Json::Array listed;
  for (const auto& [number, command] : running_) {
    listed.emplace_back(Json::Object{{"pid", command->pid}, {"config", command->config}});
  }
  return Json::Object{{"processes", std::move(listed)}};
}

void Commands::SignalAll(int number) {
  for (const auto& [key, command] : running_) command->process->Signal(number);
}

}  // namespace stockade::server::e2b
