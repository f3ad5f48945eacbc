#include <utility>

#include "base/json.h"
#include "base/text.h"
#include "environment/command.h"
#include "environment/survey.h"
#include "environment/view.h"

namespace stockade::environment {
namespace {

void Include(Environment& view, const Json& part) {
  view.python = part["program"].StringOr("");
  for (const std::string& path : StringsOf(part["paths"])) Show(view, path);
  for (std::string& name : StringsOf(part["modules"])) view.python_modules.insert(std::move(name));
}

// Models type `python` and `python3`, and a system may have either, or mean another version by it.
void AddUsualNames(Environment& view) {
  const std::string folder = Concat(kGuestFolder, "/bin");
  for (const char* name : {"/python", "/python3"}) {
    if (RealPath(FolderOf(view.python) + name) == RealPath(view.python)) continue;
    view.links.push_back({folder + name, view.python});
    AddToPath(view, folder);
  }
}

Result<Survey> Probe(const std::string& program, const Context& context) {
  // These flags keep PYTHONPATH, the current folder and .pth files from adding any code.
  const std::string script = context.scripts + "/probe.py";
  STOCKADE_TRY(const std::string output, Run({{program, "-E", "-S", "-B", script}}, context));
  const Result<Json> answer = Json::Parse(output);
  if (!answer.ok() || !(*answer)["own"]["program"].StringOr("").starts_with('/')) {
    return Failure{ErrorCode::kInvalid, "it does not answer as Python 3 does"};
  }
  const Json& facts = *answer;
  const Json& own = facts["own"];

  Survey survey{.identity = facts["identity"].Dump(), .sources = StringsOf(facts["sources"])};
  survey.sources.insert(survey.sources.end(), {script, context.scripts + "/sites.py"});
  survey.bare.trusted = StringsOf(facts["trusted"]);
  survey.bare.trusted.push_back(program);
  Include(survey.bare, facts["base"]);
  STOCKADE_CHECK(
      ShowLibraries(survey.bare, survey.bare.python, StringsOf(facts["extensions"]), context));

  Environment& whole = survey.whole = survey.bare;
  Include(whole, own);
  if (own["virtual"].IsTrue()) {
    STOCKADE_CHECK(ShowLibraries(whole, whole.python, {}, context));
  } else {
    AddUsualNames(whole);
  }
  AddToPath(whole, FolderOf(whole.python));
  for (const std::string& command : StringsOf(own["commands"])) {
    Show(whole, command);
    AddToPath(whole, FolderOf(command));
  }
  if (const std::string* folder = own["user_base"].string()) {
    whole.variables.emplace_back("PYTHONUSERBASE", *folder);
  }
  for (const std::string& path : StringsOf(facts["credentials"])) {
    Hide(survey.bare, path);
    Hide(whole, path);
    survey.sources.push_back(path);
  }
  return survey;
}

}  // namespace

std::string FindPython() {
  const std::string chosen = Variable("STOCKADE_PYTHON");
  if (chosen.find('/') == std::string::npos)
    return FindProgram(chosen.empty() ? "python3" : chosen);
  return Concat(chosen.starts_with('/') ? "" : RealPath(".") + '/', chosen);
}

Result<Survey> SurveyPython(const Context& context) {
  const std::string chosen = Variable("STOCKADE_PYTHON");
  const std::string program = FindPython();
  Result<Survey> survey = Failure{ErrorCode::kInvalid, "it is not on the PATH"};
  if (!program.empty())
    survey = Remembered(program, context, [&] { return Probe(program, context); });
  if (survey.ok()) return survey;
  // A shell needs no Python.
  if (chosen.empty() && survey.failure().code == ErrorCode::kInvalid) return Survey();
  return Failure{ErrorCode::kTierUnavailable,
                 Concat("cannot use the Python ", program.empty() ? chosen : program, " (",
                        survey.failure().message, "): set STOCKADE_PYTHON to one that works")};
}

}  // namespace stockade::environment
