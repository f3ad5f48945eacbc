#include "gate/prompt.h"

#include <array>
#include <utility>

#include "base/text.h"
#include "gate/network_prompt.h"
#include "gate/signatures.h"
#include "gate/tool_search.h"

namespace stockade {
namespace {

// An environment has hundreds of modules. These are the ones that a model may reach for.
constexpr auto kWellKnownModules = std::to_array<std::string_view>(
    {"PIL",        "bs4",         "cv2",      "docx",     "duckdb",     "jinja2", "lxml",
     "matplotlib", "networkx",    "numpy",    "openpyxl", "pandas",     "plotly", "polars",
     "pptx",       "pyarrow",     "pydantic", "pypdf",    "pytest",     "scipy",  "seaborn",
     "sklearn",    "statsmodels", "sympy",    "torch",    "xlsxwriter", "yaml"});

constexpr size_t kMaxNamesSize = 6000;

constexpr std::string_view kLasting = "Variables and files last from one run to the next.\n";

constexpr std::string_view kPythonCalls =
    "These tools are already defined. Await each call, as in `await tool(name=value)`, and use "
    "`asyncio.gather` to make several at once. Objects are plain dicts. A call that breaks a rule "
    "raises `Denied`, and a tool that fails raises `ToolError`; the message says what to change.\n";
constexpr std::string_view kJavaScriptCalls =
    "These tools are already defined. Await each call, as in `await tool({name: value})`, and use "
    "`Promise.all` to make several at once. A call that breaks a rule throws `Denied`, and a tool "
    "that fails throws `ToolError`; the message says what to change.\n";
constexpr std::string_view kShellCalls =
    "Call these with the `tool` command; `tool NAME --help` says more. Give arrays and objects as "
    "JSON. A result is printed as JSON, but text as it is. A call that breaks a rule or fails "
    "exits "
    "with a code other than 0, and its message says what to change.\n";

std::string IntroducePython(const Offer& offer) {
  std::vector<std::string_view> known;
  for (const std::string_view module : kWellKnownModules) {
    if (offer.python_modules.contains(module)) known.push_back(module);
  }
  std::string packages = "no other packages";
  if (!offer.python_modules.empty()) packages = "the packages that are already installed";
  if (!known.empty()) packages += Concat(", among them ", Join(known));
  const bool plots = offer.python_modules.contains("matplotlib");
  return Concat("Your Python code runs in a sandbox, with the standard library and ", packages,
                ". The value of the last expression, or of a top-level `return`, comes back with "
                "whatever you print. ",
                plots ? "`plt.show()` returns the figure as an image. " : "",
                "Top-level `await` works. ", kLasting);
}

std::string IntroduceJavaScript(const Offer& offer) {
  return Concat("Your JavaScript code runs in a sandbox, with ",
                offer.node ? "Node's built-in modules" : "`fs`",
                " and no other packages. Write plain JavaScript, without types. The value of the "
                "last expression, or of a top-level `return`, comes back with whatever you print "
                "with `console.log`. Top-level `await` works. ",
                kLasting);
}

std::string Introduce(std::string_view language, const Offer& offer) {
  if (language == "python") return IntroducePython(offer);
  if (language == "javascript") return IntroduceJavaScript(offer);
  return Concat(
      "Your commands run in bash, in a Linux sandbox with no terminal. You cannot install "
      "system packages. What they print comes back, with the exit code. The current "
      "folder stays as you leave it. ",
      kLasting);
}

// As many as fit.
std::string NameTools(const std::vector<const Tool*>& tools, std::string_view language) {
  const GuestSyntax syntax = language == "python" ? GuestSyntax::kPython : GuestSyntax::kJavaScript;
  std::string names;
  size_t left = tools.size();
  for (; left > 0 && names.size() < kMaxNamesSize; --left) {
    const std::string& name = tools[tools.size() - left]->name;
    names +=
        Concat(names.empty() ? "" : ", ", language == "shell" ? name : GuestName(name, syntax));
  }
  return Concat("\nThere are ", tools.size(), " tools: ", names, left > 0 ? " and more" : "",
                ".\n\nBefore you use one, look up its signature, with the language \"", language,
                "\":\n");
}

std::string DescribeTools(const Toolset& toolset, std::string_view language) {
  std::vector<const Tool*> declared;
  for (const Tool& tool : toolset.tools()) {
    if (tool.allowed) declared.push_back(&tool);
  }
  if (declared.empty()) return "";
  std::string names;
  if (toolset.searchable()) {
    const Tool* search = toolset.Find(kSearchTool);
    std::erase(declared, search);
    names = NameTools(std::exchange(declared, {search}), language);
  }
  const bool python = language == "python";
  const bool shell = language == "shell";
  const std::string_view calls = python ? kPythonCalls : kJavaScriptCalls;
  const std::string_view syntax = python ? "python" : "typescript";
  return Concat("\n## Tools\n\n", shell ? kShellCalls : calls, names, "\n```", shell ? "" : syntax,
                '\n', DeclareTools(declared, language), "```\n");
}

std::string DescribeLimits(const Policy& policy, bool network, bool starts_programs) {
  const Limits& limits = policy.limits;
  const std::string programs =
      starts_programs ? Concat("- You can start other programs: up to ", limits.processes.value,
                               " processes and threads at once.\n")
                      : "- There is no way to start other programs.\n";
  std::string text =
      Concat("\n## Limits\n\n- A run may take ", FormatDuration(limits.timeout.value), ", use ",
             FormatSize(limits.memory.value), " of memory and print ",
             FormatSize(limits.output.value), ".\n", network ? "" : "- There is no network.\n",
             programs, "- /workspace (the current folder) and /tmp hold up to ",
             FormatSize(limits.disk.value), " of files.\n");
  for (const Mount& mount : policy.mounts) {
    text += Concat("- ", EscapeForTerminal(mount.guest.text()), " holds the user's files, ",
                   mount.write ? "which you may change.\n" : "read-only.\n");
  }
  return text;
}

}  // namespace

std::string Prompt(const Policy& policy, const Toolset& toolset, std::string_view language,
                   const Offer& offer) {
  // QuickJS cannot start a program on any tier, and neither can Python if it has to stay in WASM.
  const bool reaches_linux = language == "javascript" ? offer.node : !offer.python_modules.empty();
  const std::string network = DescribeNetwork(policy, language);
  return Concat(Introduce(language, offer), DescribeTools(toolset, language), network,
                DescribeLimits(policy, !network.empty(),
                               offer.processes && (language == "shell" || reaches_linux)));
}

}  // namespace stockade
