#include "serve/mcp_tools.h"

#include <string>
#include <utility>

#include "base/text.h"
#include "gate/schema.h"
#include "gate/tool_search.h"
#include "gate/value_form.h"
#include "mcp/tool_values.h"

namespace stockade {
namespace {

Json Parameter(const char* type, const char* description, Json::Object more = {}) {
  more.insert(more.begin(), {{"type", type}, {"description", description}});
  return more;
}

Json Describe(std::string_view name, std::string_view description, Json properties,
              Json::Array required, bool only_reads) {
  return Json::Object{{"name", name},
                      {"description", description},
                      {"inputSchema", Json::Object{{"type", "object"},
                                                   {"properties", std::move(properties)},
                                                   {"required", std::move(required)},
                                                   {"additionalProperties", false}}},
                      {"annotations", Json::Object{{"readOnlyHint", only_reads}}}};
}

Json DescribeRunCode(const Sandbox& sandbox, std::string_view prompt) {
  const bool has_shell = sandbox.CheckRuns(Language::kShell).ok();
  Json::Array languages = {"python", "javascript"};
  if (has_shell) languages.emplace_back("shell");
  std::string description(prompt);
  if (!sandbox.profile()->toolset->empty()) {
    description += Concat("\nIn JavaScript, call a tool as `await tool({name: value})`",
                          has_shell ? "; in the shell, as `tool NAME --name value`" : "", ".\n");
  }
  const Json properties = Json::Object{
      {"code", Parameter("string", "The program")},
      {"language", Parameter("string", "All languages share the files, but not their variables",
                             {{"enum", languages}, {"default", "python"}})},
      {"timeout", Parameter("number", "In seconds. The user's policy may cut it short")}};
  return Describe("run_code", description, properties, {"code"}, false);
}

}  // namespace

Json::Array ListMcpTools(const Sandbox& sandbox, std::string_view prompt) {
  constexpr const char* kPath = "In the sandbox; a relative path starts at /workspace";
  const Json path = Parameter("string", kPath);
  const Json offset = Parameter("integer", "In bytes, to go on with a long text",
                                {{"minimum", 0}, {"maximum", int64_t{1} << 50U}});
  const Json encoding = Parameter("string", "Of the content",
                                  {{"enum", Json::Array{"utf-8", "base64"}}, {"default", "utf-8"}});
  Json::Array tools = {
      DescribeRunCode(sandbox, prompt),
      Describe("read_file", "Gives a text file, or shows an image, from the sandbox.",
               Json::Object{{"path", path}, {"offset", offset}}, {"path"}, true),
      Describe("write_file", "Makes or replaces a file in the sandbox, with its folders.",
               Json::Object{{"path", path},
                            {"content", Parameter("string", "All of the file")},
                            {"encoding", encoding}},
               {"path", "content"}, false),
      Describe("list_files", "Lists a folder in the sandbox. The names of folders end in /.",
               Json::Object{{"path", Parameter("string", kPath, {{"default", "."}})}}, {}, true),
      Describe("reset",
               "Stops all that runs in the sandbox, and clears its variables, /workspace and /tmp. "
               "Budgets stay as they are.",
               Json::Object(), {}, false)};
  if (!sandbox.profile()->toolset->empty()) {
    tools.push_back(Describe(kSearchTool,
                             "Gives the signatures and rules of the tools that code in run_code "
                             "can call, for a name or a few words.",
                             DescribeSearchTool()["parameters"]["properties"], {"query"}, true));
  }
  return tools;
}

Result<Json> CheckMcpArguments(const Json& tool, Json arguments) {
  if (arguments.is_null()) arguments = Json::Object();
  if (arguments.object() == nullptr) {
    return Failure{ErrorCode::kInvalid, "the arguments must be an object"};
  }
  // Some models give null for what they leave out.
  std::erase_if(*arguments.object(), [](const auto& member) { return member.second.is_null(); });
  if (const std::string* name = arguments["language"].string()) {
    STOCKADE_TRY(const Language language, ParseLanguage(*name));
    arguments.Set("language", NameOf(language));
  }
  arguments = mcp::FromPlain(std::move(arguments));
  STOCKADE_CHECK(CheckValueForm(arguments));
  STOCKADE_TRY(const Schema schema, Schema::Compile(tool["inputSchema"]));
  STOCKADE_CHECK(schema.CheckAndComplete(arguments, arguments.Dump().size()));
  return arguments;
}

}  // namespace stockade
