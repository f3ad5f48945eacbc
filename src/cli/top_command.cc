#include "cli/top_command.h"

#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <utility>
#include <vector>

#include "base/fd.h"
#include "base/text.h"
#include "cli/failure_exit.h"
#include "cli/raw_terminal.h"
#include "cli/terminal_filter.h"
#include "cli/top_survey.h"
#include "cli/top_table.h"
#include "cli/top_view.h"

namespace stockade {
namespace {

using top::Sighting;
using top::Survey;

// A rate takes two looks.
constexpr Duration kBetweenLooks = std::chrono::milliseconds(500);
// Every column, and some of the code.
constexpr size_t kPipeWidth = 200;

bool CanDraw() {
  const char* kind = std::getenv("TERM");
  return RawTerminal::IsAvailable() && (kind == nullptr || std::string_view(kind) != "dumb");
}

// The survey stops the loop at each change.
Status Look(EventLoop& loop, Survey& survey) {
  STOCKADE_CHECK(survey.Refresh());
  while (!survey.settled()) loop.Run();
  return {};
}

std::string JsonLine(const Json& report) { return EscapeJson(report.Dump()) + '\n'; }

std::string Snapshot(const Survey& survey) {
  Json::Array sandboxes;
  for (const Sighting* sighting : survey.Sightings()) sandboxes.push_back(sighting->now);
  const std::vector<pid_t> silent = survey.Silent();
  return JsonLine(Json::Object{{"ok", true},
                               {"sandboxes", std::move(sandboxes)},
                               {"silent", Json::Array(silent.begin(), silent.end())}});
}

Result<std::string> OneTable(EventLoop& loop, Survey& survey) {
  if (!survey.Sightings().empty()) {
    std::this_thread::sleep_for(kBetweenLooks);
    STOCKADE_CHECK(Look(loop, survey));
  }
  std::string text = top::Summary(survey) + '\n';
  if (survey.Sightings().empty()) return text;
  const size_t width =
      isatty(STDOUT_FILENO) == 1 ? RawTerminal::Size()["columns"].IntegerOr(0) : kPipeWidth;
  const top::Table table = top::LayOut(survey.Sightings(), width);
  text += table.heading + '\n';
  for (const std::string& row : table.rows) text += row + '\n';
  return Concat(text, top::kLegend, '\n');
}

Result<Sighting> FindByPrefix(const Survey& survey, const std::string& prefix) {
  std::vector<const Sighting*> found = survey.Sightings();
  std::erase_if(found, [&prefix](const Sighting* seen) { return !seen->id().starts_with(prefix); });
  const std::vector<pid_t> silent = survey.Silent();
  const std::string doubt =
      silent.empty() ? "" : Concat(", but supervisor ", silent.front(), " does not answer");
  if (found.empty()) {
    return Failure{ErrorCode::kInvalid, Concat("no live sandbox has the id \"", prefix, '"', doubt,
                                               " (`stockade top` lists them)")};
  }
  // The one that is meant could be among those that we cannot see.
  if (found.size() > 1 || (!silent.empty() && prefix.size() < top::kShortId)) {
    return Failure{ErrorCode::kInvalid, Concat('"', prefix, "\" starts ", found.size(),
                                               " of the ids", doubt, ": give more of it")};
  }
  return *found.front();
}

Result<std::string> KillOne(EventLoop& loop, Survey& survey, const TopOptions& options) {
  STOCKADE_TRY(const Sighting doomed, FindByPrefix(survey, *options.kill));
  std::optional<Status> outcome;
  survey.Kill(doomed, [&](Status killed) {
    outcome = std::move(killed);
    loop.Stop();
  });
  while (!outcome) loop.Run();
  if (!outcome->ok()) return outcome->failure();
  if (options.json) return JsonLine(Json::Object{{"ok", true}, {"killed", doomed.id()}});
  return Concat("Killed ", EscapeForTerminal(doomed.id()), '\n');
}

Result<std::string> Report(const TopOptions& options) {
  if (options.kill && options.kill->empty()) {
    return Failure{ErrorCode::kInvalid, "--kill needs a sandbox's id, or its start"};
  }
  EventLoop loop;
  Survey survey(loop, [&loop] { loop.Stop(); });
  STOCKADE_CHECK(Look(loop, survey));
  if (options.kill) return KillOne(loop, survey, options);
  if (options.json) return Snapshot(survey);
  return OneTable(loop, survey);
}

}  // namespace

Result<int> TopCommand(const TopOptions& options) {
  if (!options.kill && !options.json && !options.once && CanDraw()) return top::ShowLiveView();
  STOCKADE_TRY(const std::string text, Report(options));
  if (!WriteAll(STDOUT_FILENO, text).ok()) return ExitAfterWriteError(errno);
  return 0;
}

}  // namespace stockade
