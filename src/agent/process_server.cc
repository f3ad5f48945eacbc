#include "agent/process_server.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "base/text.h"

namespace stockade::agent {
namespace {

constexpr size_t kMaxFinished = 256;
constexpr size_t kMaxArgumentSize = 100'000;  // The kernel takes 128 KiB.

Failure Invalid(std::string message) { return {ErrorCode::kInvalid, std::move(message)}; }

winsize SizeIn(const Json& fields) {
  const auto read = [&fields](std::string_view name, int64_t usual) {
    return static_cast<uint16_t>(std::clamp<int64_t>(fields[name].IntegerOr(usual), 0, UINT16_MAX));
  };
  return {.ws_row = read("rows", 24), .ws_col = read("columns", 80)};
}

Result<std::string> WordIn(const Json& word) {
  if (word.string() != nullptr && word.string()->find('\0') == std::string::npos) {
    return *word.string();
  }
  return Invalid("a command must be text without a NUL");
}

Result<Command> CommandIn(const Json& argv, const Json& head) {
  Command command;
  if (argv.array() == nullptr || argv.array()->empty()) return Invalid("the command is empty");
  for (const Json& word : *argv.array()) {
    STOCKADE_TRY(command.arguments.emplace_back(), WordIn(word));
  }
  if (const Json::Object* variables = head["variables"].object()) {
    for (const auto& [name, value] : *variables) {
      if (name.empty() || name.find_first_of(std::string_view("=\0", 2)) != std::string::npos) {
        return Invalid(Concat('"', Abbreviate(name, 40), "\" cannot be a variable's name"));
      }
      STOCKADE_TRY(const std::string text, WordIn(value));
      command.variables.push_back(Concat(name, '=', text));
    }
  }
  if (head["folder"].is_null()) return command;
  STOCKADE_TRY(command.folder, WordIn(head["folder"]));
  if (access(Concat(command.folder, "/.").c_str(), X_OK) == 0) return command;
  return ErrnoFailure(ErrorCode::kInvalid, Concat("cannot start in ", command.folder));
}

}  // namespace

void ProcessServer::Serve(Message request) {
  const uint32_t id = request.id;
  if (const Status served = Dispatch(std::move(request)); !served.ok()) {
    Answer(commons_.uplink, id, served.failure());
  }
}

Result<std::shared_ptr<Process>> ProcessServer::Find(int64_t number) const {
  const auto found = processes_.find(number);
  if (found != processes_.end()) return found->second;
  return Invalid(Concat("the process is forgotten: only the last ", kMaxFinished,
                        " that have ended are kept"));
}

Status ProcessServer::Dispatch(Message request) {
  STOCKADE_TRY(const Json head, Json::Parse(request.head));
  const std::string_view action = head["action"].StringOr("");
  if (action == "start") {
    STOCKADE_TRY(const int64_t number, Start(head, request.body));
    Answer(commons_.uplink, request.id,
           Json::Object{{"process", number}, {"pid", processes_.at(number)->pid()}});
    return {};
  }
  STOCKADE_TRY(const auto process, Find(head["process"].IntegerOr(0)));
  if (action == "write") {
    process->Write(request.id, std::move(request.body), head["end"].IsTrue());
  } else if (action == "read") {
    process->Read(request.id);
  } else if (action == "wait") {
    process->Wait(request.id);
  } else if (action == "kill") {
    const int64_t signal = head["signal"].IntegerOr(SIGKILL);
    if (signal < 0 || signal > SIGRTMAX) return Invalid(Concat("there is no signal ", signal));
    process->Kill(static_cast<int>(signal));
    Answer(commons_.uplink, request.id, Json::Object());
  } else if (action == "resize") {
    STOCKADE_CHECK(process->Resize(SizeIn(head)));
    Answer(commons_.uplink, request.id, Json::Object());
  } else {
    return Invalid(Concat("a process has no action \"", Abbreviate(action, 40), "\""));
  }
  return {};
}

Result<int64_t> ProcessServer::Start(const Json& head, const std::string& command) {
  ForgetOldest();
  const bool held = head["held"].IsTrue();
  using enum Process::Kind;
  const Process::Kind kind = head["paced"].IsTrue() ? kPaced : kBackground;
  const auto process = std::make_shared<Process>(commons_, held ? kRun : kind);
  Json argv = head["argv"];
  if (argv.is_null()) {
    const char* shell = commons_.settings.FindProgram("bash").empty() ? "sh" : "bash";
    argv = Json::Array{shell, "-c", command};
    if (command.size() > kMaxArgumentSize) {
      STOCKADE_TRY(Fd script, MakeMemoryFile());
      STOCKADE_CHECK(Refill(script, command));
      process->Give(std::move(script));
      argv = Json::Array{shell, "-c", R"sh(eval "$(cat <&3)")sh"};
    }
  }
  STOCKADE_TRY(Command planned, CommandIn(argv, head));
  const Json& terminal = head["terminal"];
  STOCKADE_CHECK(process->Open(std::move(planned), terminal.object() != nullptr
                                                       ? std::optional(SizeIn(terminal))
                                                       : std::nullopt));
  if (!held) process->Start(nullptr);
  processes_.emplace(++last_number_, process);
  return last_number_;
}

void ProcessServer::ForgetOldest() {
  const auto is_finished = [](const auto& entry) { return entry.second->finished(); };
  if (std::cmp_greater(std::ranges::count_if(processes_, is_finished), kMaxFinished)) {
    processes_.erase(std::ranges::find_if(processes_, is_finished));
  }
}

}  // namespace stockade::agent
