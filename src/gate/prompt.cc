#include "gate/prompt.h"

#include "base/text.h"
#include "gate/network_prompt.h"
#include "gate/signatures.h"

namespace stockade {
namespace {

constexpr std::string_view kPythonIntroduction =
    "Your Python code runs in a sandbox, with the standard library and no other packages. The "
    "value of the last expression, or of a top-level `return`, comes back with whatever you print. "
    "Top-level `await` works. Variables and files last from one run to the next.\n";
constexpr std::string_view kJavaScriptIntroduction =
    "Your JavaScript code runs in a sandbox, with `fs` and no other packages. Write plain "
    "JavaScript, without types. The value of the last expression, or of a top-level `return`, "
    "comes back with whatever you print with `console.log`. Top-level `await` works. Variables and "
    "files last from one run to the next.\n";

constexpr std::string_view kPythonCalls =
    "These tools are already defined. Await each call, as in `await tool(name=value)`, and use "
    "`asyncio.gather` to make several at once. Objects are plain dicts. A call that breaks a rule "
    "raises `Denied`, and a tool that fails raises `ToolError`; the message says what to change.\n";
constexpr std::string_view kJavaScriptCalls =
    "These tools are already defined. Await each call, as in `await tool({name: value})`, and use "
    "`Promise.all` to make several at once. A call that breaks a rule throws `Denied`, and a tool "
    "that fails throws `ToolError`; the message says what to change.\n";

std::string DescribeTools(const Toolset& toolset, bool python) {
  SignatureWriter writer(python ? GuestSyntax::kPython : GuestSyntax::kJavaScript);
  std::vector<std::string> declarations;
  for (const Tool& tool : toolset.tools()) {
    if (tool.allowed) declarations.push_back(writer.Declare(tool));
  }
  if (declarations.empty()) return "";
  return Concat("\n## Tools\n\n", python ? kPythonCalls : kJavaScriptCalls, "\n```",
                python ? "python\n" : "typescript\n", writer.types(), Join(declarations, "\n"),
                "```\n");
}

std::string DescribeLimits(const Policy& policy, bool network) {
  const Limits& limits = policy.limits;
  std::string text = Concat(
      "\n## Limits\n\n- A run may take ", FormatDuration(limits.timeout.value), ", use ",
      FormatSize(limits.memory.value), " of memory and print ", FormatSize(limits.output.value),
      ".\n- There is no ", network ? "" : "network, and no ", "way to start other programs.\n",
      "- /workspace (the current folder) and /tmp hold up to ", FormatSize(limits.disk.value),
      " of files.\n");
  for (const Mount& mount : policy.mounts) {
    text += Concat("- ", EscapeForTerminal(mount.guest.text()), " holds the user's files, ",
                   mount.write ? "which you may change.\n" : "read-only.\n");
  }
  return text;
}

}  // namespace

std::string Prompt(const Policy& policy, const Toolset& toolset, std::string_view language) {
  const bool python = language == "python";
  const std::string network = DescribeNetwork(policy, language);
  return Concat(python ? kPythonIntroduction : kJavaScriptIntroduction,
                DescribeTools(toolset, python), network, DescribeLimits(policy, !network.empty()));
}

}  // namespace stockade
