#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/fd.h"
#include "base/text.h"
#include "environment/command.h"
#include "environment/survey.h"
#include "environment/view.h"

namespace stockade::environment {
namespace {

// A version manager's shim is a script, or a link to the manager.
bool IsNodeItself(const std::string& real) {
  const Fd file(open(real.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 2> start{};
  return (NameIn(real) == "node" || NameIn(real) == "nodejs") &&
         read(file.get(), start.data(), start.size()) == 2 && start[0] != '#';
}

Result<Survey> Probe(const std::string& program, const Context& context) {
  std::string real = RealPath(program);
  if (!IsNodeItself(real)) {
    STOCKADE_TRY(const std::string answer,
                 Run({{program, "-p", "process.execPath"}, {"NODE_OPTIONS="}}, context));
    real = RealPath(std::string(Trim(answer)));
    if (!IsNodeItself(real)) return Failure{ErrorCode::kInvalid, "it is not Node"};
  }
  const std::string commands = FolderOf(real);
  const std::string prefix = FolderOf(commands);
  const std::string packages = prefix + "/lib/node_modules";

  Survey survey{.sources = {real, commands, packages}};
  Environment& view = survey.whole;
  view.node = real;
  view.trusted = {program, real};
  Show(view, real);
  AddToPath(view, commands);
  STOCKADE_CHECK(ShowLibraries(view, real, {}, context));
  if (!IsSystemPath(real) && NameIn(commands) == "bin") {
    Show(view, packages);
    // npm and its kin are links into the global packages. The folder's other files are not Node's.
    const std::string real_packages = RealPath(packages);
    for (const std::string& name : real_packages.empty() ? Strings() : NamesIn(commands)) {
      const std::string command = Concat(commands, '/', name);
      if (IsWithin(RealPath(command), real_packages)) Show(view, command);
    }
  }
  for (const std::string& path : {packages + "/npm/npmrc", prefix + "/etc/npmrc"}) {
    Hide(view, path);
    survey.sources.push_back(path);
  }
  return survey;
}

}  // namespace

Result<Survey> SurveyNode(const Context& context) {
  const std::string program = FindProgram("node");
  if (program.empty()) return Survey();
  Result<Survey> survey = Remembered(program, context, [&] { return Probe(program, context); });
  // A shim with no version chosen is as good as no Node, and JavaScript works without.
  return survey.ok() || survey.failure().code != ErrorCode::kInvalid ? survey : Survey();
}

}  // namespace stockade::environment
