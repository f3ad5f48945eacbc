// What `tool` says about itself and the tools. A tool is an entry of Setup's body.
#ifndef STOCKADE_AGENT_TOOL_HELP_H_
#define STOCKADE_AGENT_TOOL_HELP_H_

#include <string>
#include <string_view>

#include "base/json.h"

namespace stockade::agent {

inline constexpr std::string_view kUsage =
    "Usage: tool [--json] [--stdin] NAME [VALUE]... [--ARGUMENT VALUE]...\n"
    "       tool NAME --help\n"
    "       tool --list\n"
    "\n"
    "Calls one of the sandbox's tools. A result is printed as JSON, but text as it is.\n"
    "\n"
    "  --json   Print JSON even for text; with --list or --help, the schemas\n"
    "  --stdin  Read arguments from standard input, as one JSON object\n"
    "\n"
    "Exits with 1 if the tool fails, 2 for a wrong command line, and 126 if the call is denied.\n";

// A line for each tool.
std::string ListOf(const Json::Array& tools);
std::string HelpFor(const Json& tool);

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_TOOL_HELP_H_
