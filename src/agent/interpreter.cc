#include "agent/interpreter.h"

#include <csignal>

#include "agent/offspring.h"

namespace stockade::agent {
namespace {

std::vector<std::string> PythonCommand(const Settings& settings) {
  std::vector<std::string> words;
  if (!settings.snapshot.empty()) words = {"/.stockade/bin/stockade-thaw", settings.snapshot};
  words.insert(words.end(), {settings.python, "/.stockade/python/main.py"});
  if (settings.zygote) words.emplace_back("--zygote");
  words.insert(words.end(), settings.preload.begin(), settings.preload.end());
  return words;
}

}  // namespace

Result<Command> Interpreter::Prepare(const Descriptors& descriptors) {
  const Settings& settings = commons_.settings;
  Command command{.descriptors = {{0, descriptors.input},
                                  {1, descriptors.output},
                                  {2, descriptors.error},
                                  {3, descriptors.socket}}};
  if (language_ == "python" && settings.python.empty()) {
    return Failure{ErrorCode::kTierUnavailable,
                   "the sandbox's environment has no Python: use shell or javascript"};
  }
  if (language_ == "python") {
    if (!settings.snapshot.empty()) SkipRuntimesNumbers();
    command.arguments = PythonCommand(settings);
    // Interrupted while it starts, CPython prints a fatal error. The runner lifts the block.
    command.blocks_interrupts = true;
  } else if (!settings.node.empty()) {
    // Without the flag, Node aborts when an interrupt unwinds a callback.
    command.arguments = {settings.node, "--no-force-async-hooks-checks", "/.stockade/node/main.js"};
  } else {
    command.arguments = {"/.stockade/bin/stockade-js"};
  }
  command.program = command.arguments.front();
  reader_ = MessageReader(kMaxMessageFromGuest);
  set_up_ = false;
  return command;
}

Status Interpreter::Deliver(Message order) {
  const std::optional<Message>& setup = commons_.settings.setup;
  // What Setup prints belongs to the first run.
  if (order.kind != MessageKind::kWarm && !std::exchange(set_up_, true) && setup)
    SendTo(*socket_, *setup);
  SendTo(*socket_, std::move(order));
  return {};
}

void Interpreter::Interrupt() {
  if (pid() != 0) kill(pid(), SIGINT);
}

Status Interpreter::OnData(std::string_view bytes) {
  while (!bytes.empty()) {
    STOCKADE_TRY(std::optional<Message> message, reader_.Take(bytes));
    if (!message) break;
    if (message->kind == MessageKind::kCall || message->kind == MessageKind::kFetch) {
      commons_.calls.Relay(socket_, *std::move(message));
    } else if (message->kind == MessageKind::kDone) {
      End({std::move(message->head), std::move(message->body)});
    } else if (message->kind != MessageKind::kDisplay) {
      return Failure{ErrorCode::kProtocol, "a message has a kind that no runner sends"};
    } else if (in_run()) {
      commons_.uplink.Send(*message);
      commons_.uplink.Throttle(*socket_);
    }
  }
  return {};
}

Ending Interpreter::OnExit(int status) { return {.crash = CrashOf("the interpreter", status)}; }

}  // namespace stockade::agent
