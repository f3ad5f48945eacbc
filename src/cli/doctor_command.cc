#include "cli/doctor_command.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/doctor_checks.h"
#include "cli/failure_exit.h"
#include "cli/terminal_filter.h"
#include "cli/tiers.h"

namespace stockade {
namespace {

constexpr size_t kNameWidth = 20;

Json ToJson(const Diagnosis& diagnosis) {
  const auto list = [](const auto& names) { return Json::Array(names.begin(), names.end()); };
  Json::Array problems;
  for (const auto& [about, message] : diagnosis.problems) {
    problems.emplace_back(Json::Object{{"about", about}, {"message", message}});
  }
  return Json::Object{{"tier", NameOf(diagnosis.tier)},
                      {"available", diagnosis.available()},
                      {"languages", list(diagnosis.languages)},
                      {"controls", list(diagnosis.controls)},
                      {"problems", std::move(problems)}};
}

std::string ToText(const Diagnosis& diagnosis) {
  std::string languages;
  for (const std::string& name : diagnosis.languages) {
    languages += Concat(languages.empty() ? "runs " : ", ", name);
  }
  std::string text =
      Concat(NameOf(diagnosis.tier), ": ", diagnosis.available() ? languages : "unavailable", '\n');
  for (const std::string& control : diagnosis.controls) {
    std::string name = EscapeForTerminal(control);
    name.resize(std::max(name.size(), kNameWidth), ' ');
    text += Concat("  ", name, MeaningOfControl(control), '\n');
  }
  for (const auto& [about, message] : diagnosis.problems) {
    text += Concat("  ! ", about, ": ", EscapeForTerminal(message), '\n');
  }
  return text;
}

}  // namespace

Result<int> DoctorCommand(const DoctorOptions& options) {
  STOCKADE_TRY(const std::vector<Tier> named, ParseTiers(options.tiers));
  const std::vector<Tier> needed = named.empty() ? Policy().tiers.value : named;
  EventLoop loop;
  STOCKADE_TRY(const std::unique_ptr<Supervisor> supervisor, MakeSupervisor(loop));
  bool ok = true;
  Json::Array tiers;
  for (const Tier tier : named.empty() ? std::vector(kTiers.begin(), kTiers.end()) : named) {
    const Diagnosis diagnosis = Diagnose(loop, *supervisor, tier);
    ok = ok && (diagnosis.available() || std::ranges::count(needed, tier) == 0);
    // Each is shown at once, since a later one may take a minute.
    const std::string text = Concat(tiers.empty() ? "" : "\n", ToText(diagnosis));
    if (!options.json && !WriteAll(STDOUT_FILENO, text).ok()) return ExitAfterWriteError(errno);
    tiers.push_back(ToJson(diagnosis));
  }
  const std::string json = EscapeJson(Json(Json::Object{{"ok", ok}, {"tiers", tiers}}).Dump());
  if (options.json && !WriteAll(STDOUT_FILENO, json + '\n').ok()) return ExitAfterWriteError(errno);
  return ok ? 0 : 1;
}

}  // namespace stockade
