// tool: calls the sandbox's tools from a shell, through the agent.
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <vector>

#include "agent/guest_message.h"
#include "agent/shell_text.h"
#include "agent/tool/flags.h"
#include "agent/tool/help.h"
#include "base/fd.h"
#include "base/text.h"

namespace stockade::agent {
namespace {

struct Options {
  bool json = false;
  bool from_stdin = false;
  bool list = false;
  std::span<const std::string> rest;  // The tool's name, and its arguments.
};

Result<Fd> Connect() {
  Fd agent(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const ToolAddress address;
  if (connect(agent.get(), address.get(), address.size) != 0) {
    return ErrnoFailure(ErrorCode::kInternal, "cannot reach the sandbox's agent");
  }
  return agent;
}

Result<Message> Ask(const Fd& agent, const Message& request) {
  STOCKADE_CHECK(SendAll(agent.get(), EncodeFront(request) + request.body));
  MessageReader reader(kMaxMessageToGuest);
  std::array<char, 65536> buffer;  // NOLINT(*-member-init): only what is read is used.
  for (ssize_t count = 0; (count = read(agent.get(), buffer.data(), buffer.size())) > 0;) {
    std::string_view bytes(buffer.data(), static_cast<size_t>(count));
    STOCKADE_TRY(std::optional<Message> answer, reader.Take(bytes));
    if (answer) return *std::move(answer);
  }
  return Failure{ErrorCode::kInternal, "the sandbox's agent did not answer"};
}

Result<int> Print(std::string_view text) {
  STOCKADE_CHECK(WriteAll(STDOUT_FILENO, text));
  return 0;
}

Result<int> PrintReply(const Message& reply, bool json) {
  if (reply.head != "ok") {
    const bool denied = reply.head == "denied";
    (void)WriteAll(STDERR_FILENO, Concat(denied ? kDeniedPrefix : "ToolError: ", reply.body, "\n"));
    return denied ? kDeniedExitCode : 1;
  }
  const std::string_view body = reply.body.empty() ? "null" : std::string_view(reply.body);
  const bool may_be_text = body.starts_with('"') || body.starts_with(R"({"$type")");
  if (json || !may_be_text) return Print(Concat(body, "\n"));
  STOCKADE_TRY(const Json value, Json::Parse(body));
  const std::string text = TextOf(value);
  const bool is_whole = text.ends_with('\n') || value["$type"].StringOr("") == "bytes";
  return Print(is_whole ? text : text + "\n");
}

Result<Json> ReadStdin() {
  STOCKADE_TRY(const std::string text, ReadAll(STDIN_FILENO, kMaxMessageFromGuest, "the input"));
  return Json::Parse(text);
}

Result<int> Call(const Fd& agent, const Json& tool, const Options& options) {
  const std::string& name = options.rest.front();
  const auto words = options.rest.subspan(1);
  const bool wants_help = words.size() == 1 && (words[0] == "--help" || words[0] == "-h");
  if (wants_help && tool.is_null()) {
    return Failure{ErrorCode::kInvalid, Concat("there is no tool \"", name, "\": see tool --list")};
  }
  if (wants_help) return Print(options.json ? tool.Dump() + "\n" : HelpFor(tool));

  STOCKADE_TRY(Json named, options.from_stdin ? ReadStdin() : Json(Json::Object()));
  STOCKADE_TRY(const Json arguments, ReadFlags(tool["parameters"], words, std::move(named)));
  const Message call{MessageKind::kCall, 0, name, arguments.Dump()};
  if (call.size() > kMaxMessageFromGuest) {
    return Failure{ErrorCode::kInvalid, "the arguments are larger than 64MiB"};
  }
  STOCKADE_TRY(const Message reply, Ask(agent, call));
  return PrintReply(reply, options.json);
}

Result<int> Run(std::span<const std::string> words) {
  Options options;
  for (; !words.empty() && words[0].starts_with('-'); words = words.subspan(1)) {
    if (words[0] == "--help" || words[0] == "-h") return Print(kUsage);
    if (words[0] == "--json") {
      options.json = true;
    } else if (words[0] == "--stdin") {
      options.from_stdin = true;
    } else if (words[0] == "--list") {
      options.list = true;
    } else {
      return Failure{ErrorCode::kInvalid,
                     Concat("the tool's name must come before ", words[0], ": see tool --help")};
    }
  }
  options.rest = words;
  if (words.empty() && !options.list) {
    return Failure{ErrorCode::kInvalid, "name a tool: see tool --list and tool --help"};
  }

  STOCKADE_TRY(const Fd agent, Connect());
  STOCKADE_TRY(const Message setup, Ask(agent, {MessageKind::kSetup}));
  STOCKADE_TRY(const Json tools, Json::Parse(setup.body));
  if (tools.array() == nullptr) return Failure{ErrorCode::kInternal, "the tools cannot be read"};
  if (options.list) return Print(options.json ? setup.body + "\n" : ListOf(*tools.array()));
  // An unknown name goes to the gate too, which records it.
  const auto found = std::ranges::find_if(
      *tools.array(), [&](const Json& tool) { return tool["name"].StringOr("") == words[0]; });
  return Call(agent, found != tools.array()->end() ? *found : Json(), options);
}

}  // namespace
}  // namespace stockade::agent

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
  const stockade::Result<int> exit_code = stockade::agent::Run(words);
  if (exit_code.ok()) return *exit_code;
  (void)stockade::WriteAll(STDERR_FILENO, "tool: " + exit_code.failure().message + "\n");
  return exit_code.failure().code == stockade::ErrorCode::kInvalid ? 2 : 1;
}
