#include "cli/image_command.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "base/fd.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/failure_exit.h"
#include "cli/lenient_surroundings.h"
#include "cli/terminal_filter.h"
#include "environment/package_sets.h"
#include "environment/view.h"
#include "policy/policy.h"
#include "policy/requirement.h"
#include "policy/spelling.h"

namespace stockade {
namespace {

using environment::PackageSet;
using environment::Strings;

Failure Invalid(std::string message) { return {ErrorCode::kInvalid, std::move(message)}; }

Result<int> Print(const ImageOptions& options, std::string_view text, Json::Object report) {
  report.insert(report.begin(), {"ok", true});
  const std::string output =
      options.json ? EscapeJson(Json(std::move(report)).Dump()) + '\n' : EscapeLines(text);
  return WriteAll(STDOUT_FILENO, output).ok() ? 0 : ExitAfterWriteError(errno);
}

Json Describe(const PackageSet& set) {
  Json::Object image{{"id", set.id()}, {"path", set.folder}};
  for (const char* key : {"packages", "installed", "python", "version", "created", "size"}) {
    image.emplace_back(key, set.manifest[key]);
  }
  return image;
}

std::string Row(const Strings& cells) {
  constexpr std::array<size_t, 5> kWidths = {18, 9, 10, 12, 0};
  std::string row;
  for (size_t i = 0; i < cells.size(); ++i) {
    row += cells[i];
    row.append(kWidths.at(i) - std::min(kWidths.at(i), cells[i].size()), ' ');
  }
  return row + '\n';
}

std::string RowOf(const PackageSet& set) {
  const Json& manifest = set.manifest;
  const Strings packages = environment::StringsOf(manifest["packages"]);
  return Row({set.id(), std::string(manifest["version"].StringOr("")),
              Concat((manifest["size"].IntegerOr(0) + 999'999) / 1'000'000, " MB"),
              std::string(manifest["created"].StringOr("").substr(0, 10)),
              packages.empty() ? "(none)" : Join(packages)});
}

Result<Strings> RequirementsOf(const ImageOptions& options) {
  if (options.words.empty() != options.policy.has_value()) {
    return Invalid("name either packages or a --policy (see `stockade image build --help`)");
  }
  if (!options.policy) return ParseRequirements(options.words);
  STOCKADE_TRY(const PolicySource source, PolicySource::Load(*options.policy));
  Json::Array lacks;  // Building needs none of the policy's secrets.
  STOCKADE_TRY(const Policy policy, Policy::Parse(source, LenientSurroundings(lacks)));
  if (policy.packages.stated) return policy.packages.value;
  return Invalid(
      Concat(*options.policy, " has no environment.packages, so there is nothing to build"));
}

// All or none, so that a slip of the finger removes nothing.
Result<std::vector<PackageSet>> Chosen(const ImageOptions& options) {
  if (options.words.empty() != options.all) {
    return Invalid("name either ids or --all (see `stockade image remove --help`)");
  }
  std::vector<PackageSet> sets = environment::ListPackageSets();
  const auto named = [](const PackageSet& set, const std::string& word) {
    return !word.empty() && set.id().starts_with(word);
  };
  for (const std::string& word : options.words) {
    Strings ids;
    for (const PackageSet& set : sets) {
      if (named(set, word) && std::ranges::count(ids, set.id()) == 0) ids.push_back(set.id());
    }
    if (ids.size() == 1) continue;
    return Invalid(Concat(ids.empty() ? "no image has the id " : "several ids start with ",
                          Quoted(word), " (see `stockade image list`)"));
  }
  std::erase_if(sets, [&](const PackageSet& set) {
    const auto names = [&](const std::string& word) { return named(set, word); };
    return !options.all && std::ranges::none_of(options.words, names);
  });
  return sets;
}

}  // namespace

Result<int> ImageBuildCommand(const ImageOptions& options) {
  STOCKADE_TRY(const Strings requirements, RequirementsOf(options));
  const std::string programs = environment::FolderOf(environment::RealPath("/proc/self/exe"));
  const environment::Context context{.scripts = environment::FolderOf(programs) +
                                                "/lib/stockade/environment"};
  STOCKADE_TRY(const environment::Survey python, environment::SurveyPython(context));
  STOCKADE_TRY(const PackageSet set, environment::ObtainPackages(requirements, python, context));
  return Print(options, Concat(set.built ? "Built " : "Already built: ", set.id(), '\n'),
               {{"built", set.built}, {"image", Describe(set)}});
}

Result<int> ImageListCommand(const ImageOptions& options) {
  std::string table = Row({"ID", "PYTHON", "SIZE", "CREATED", "PACKAGES"});
  Json::Array images;
  for (const PackageSet& set : environment::ListPackageSets()) {
    table += RowOf(set);
    images.push_back(Describe(set));
  }
  return Print(options, images.empty() ? "There are no images.\n" : table, {{"images", images}});
}

Result<int> ImageRemoveCommand(const ImageOptions& options) {
  STOCKADE_TRY(std::vector<PackageSet> sets, Chosen(options));
  std::string text;
  Json::Array removed;
  for (PackageSet& set : sets) {
    const std::string id = set.id();
    STOCKADE_TRY(const bool gone, environment::RemovePackageSet(std::move(set)));
    text +=
        Concat("Removed ", id, gone ? "" : "; its files stay for as long as they are in use", '\n');
    removed.emplace_back(Json::Object{{"id", id}, {"in_use", !gone}});
  }
  return Print(options, text, {{"removed", removed}});
}

}  // namespace stockade
