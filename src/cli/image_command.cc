#include "cli/image_command.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/fd.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/failure_exit.h"
#include "cli/lenient_surroundings.h"
#include "cli/terminal_filter.h"
#include "cli/text_table.h"
#include "cli/vm_parts.h"
#include "environment/package_sets.h"
#include "environment/preparation.h"
#include "environment/snapshots.h"
#include "environment/view.h"
#include "policy/policy.h"
#include "policy/requirement.h"

namespace stockade {
namespace {

using environment::Stored;
using environment::Strings;

Failure Invalid(std::string message) { return {ErrorCode::kInvalid, std::move(message)}; }

Result<int> Print(const ImageOptions& options, std::string_view text, Json::Object report) {
  report.insert(report.begin(), {"ok", true});
  const std::string output =
      options.json ? EscapeJson(Json(std::move(report)).Dump()) + '\n' : EscapeLines(text);
  return WriteAll(STDOUT_FILENO, output).ok() ? 0 : ExitAfterWriteError(errno);
}

bool IsImage(const Stored& stored) { return stored.manifest.Find("digest") != nullptr; }

bool IsSnapshot(const Stored& stored) { return stored.manifest.Find("preload") != nullptr; }

std::string_view KindOf(const Stored& stored) {
  if (IsVmPart(stored)) return "microvm";
  if (IsSnapshot(stored)) return "preload";
  return IsImage(stored) ? "image" : "packages";
}

std::vector<Stored> Everything() {
  std::vector<Stored> all = environment::kPackageSets.List();
  for (Stored& image : environment::kImages.List()) all.push_back(std::move(image));
  for (Stored& snapshot : environment::kSnapshots.List()) all.push_back(std::move(snapshot));
  for (Stored& part : ListVmParts()) all.push_back(std::move(part));
  return all;
}

// Every kind has the same keys.
Json Describe(const Stored& stored) {
  Json described = Json::Object{{"id", stored.id()}, {"path", stored.folder}};
  for (const char* key : {"packages", "installed", "python", "version", "created", "size"}) {
    described.Set(key, stored.manifest[key]);
  }
  described.Set("kind", KindOf(stored));
  if (KindOf(stored) == "packages") return described;
  for (const char* key : {"packages", "installed"}) described.Set(key, Json::Array());
  if (IsVmPart(stored)) {
    for (const char* key : {"part", "about"}) described.Set(key, stored.manifest[key]);
    return described;
  }
  if (IsSnapshot(stored)) {
    for (const char* key : {"preload", "tier", "reason"}) described.Set(key, stored.manifest[key]);
    return described;
  }
  const Strings sources = environment::SourcesOf(stored);
  described.Set("digest", stored.manifest["digest"]);
  described.Set("sources", Json::Array(sources.begin(), sources.end()));
  return described;
}

Strings RowOf(const Json& described) {
  const auto text = [&](const char* key) { return std::string(described[key].StringOr("")); };
  const bool image = text("kind") == "image";
  const Strings contents = environment::StringsOf(described[image ? "sources" : "packages"]);
  Strings row = {text("id"), Concat((described["size"].IntegerOr(0) + 999'999) / 1'000'000, " MB"),
                 text("created").substr(0, 10), contents.empty() ? "(none)" : Join(contents)};
  if (text("kind") == "microvm") row.back() = Concat(text("part"), ": ", text("about"));
  if (text("kind") == "preload") {
    row.back() = Concat(text("tier"), ": ", Join(environment::StringsOf(described["preload"])));
    if (!text("reason").empty())
      row.back() += Concat(" (no snapshot: ", EscapeForTerminal(text("reason")), ')');
  }
  if (text("kind") == "packages") row.insert(row.begin() + 1, text("version"));
  return row;
}

// Options are read as a policy is, so that they mean the same.
Result<Policy> PolicyOf(const ImageOptions& options) {
  const bool named = !options.words.empty() || options.image;
  if (options.policy ? named : !named && !options.tier) {
    return Invalid(
        "name either packages or a --policy; --image goes with the former, or alone (see `stockade "
        "image build --help`)");
  }
  PolicySource source{.directory = environment::RealPath(".")};
  if (options.policy) {
    STOCKADE_TRY(source, PolicySource::Load(*options.policy));
  } else if (options.image) {
    source.document = Json::Object{{"environment", Json::Object{{"image", *options.image}}}};
  }
  Json::Array lacks;  // Building needs none of the policy's secrets.
  STOCKADE_TRY(Policy policy, Policy::Parse(source, LenientSurroundings(lacks)));
  if (!options.words.empty()) {
    STOCKADE_TRY(policy.packages.value, ParseRequirements(options.words));
    policy.packages.stated = true;
  }
  if (policy.packages.stated || !policy.image.empty() || options.tier) return policy;
  return Invalid(Concat(options.policy.value_or("it"),
                        " has no environment.packages or image, so there is nothing to build"));
}

std::string OutcomeOf(const Stored& stored) {
  return Concat(stored.built ? "Built " : "Already built: ", stored.id(),
                IsVmPart(stored) ? Concat(", the ", stored.manifest["part"].StringOr("")) : "",
                '\n');
}

// All or none, so that a slip of the finger removes nothing.
Result<std::vector<Stored>> Chosen(const ImageOptions& options) {
  if (options.words.empty() != options.all) {
    return Invalid("name either ids or --all (see `stockade image remove --help`)");
  }
  std::vector<Stored> sets = Everything();
  const auto named = [](const Stored& set, const std::string& word) {
    return !word.empty() && set.id().starts_with(word);
  };
  for (const std::string& word : options.words) {
    Strings ids;
    for (const Stored& set : sets) {
      if (named(set, word) && std::ranges::count(ids, set.id()) == 0) ids.push_back(set.id());
    }
    if (ids.size() == 1) continue;
    return Invalid(Concat(ids.empty() ? "no image has the id " : "several ids start with ",
                          Quoted(word), " (see `stockade image list`)"));
  }
  std::erase_if(sets, [&](const Stored& set) {
    const auto names = [&](const std::string& word) { return named(set, word); };
    return !options.all && std::ranges::none_of(options.words, names);
  });
  return sets;
}

}  // namespace

Result<int> ImageBuildCommand(const ImageOptions& options) {
  if (options.tier && options.tier != NameOf(Tier::kMicrovm)) {
    return Invalid("--tier takes only microvm: the other tiers need no more than is built without");
  }
  STOCKADE_TRY(const Policy policy, PolicyOf(options));
  environment::Request request = environment::Request::Of(policy);
  request.refresh = true;
  const std::string programs = environment::FolderOf(environment::RealPath("/proc/self/exe"));
  const std::string runtime = environment::FolderOf(programs) + "/lib/stockade";
  const environment::Context context{.scripts = runtime + "/environment"};
  STOCKADE_TRY(const environment::Preparation made, environment::Prepare(request, context));

  // What is built last is the "image". A set may have another as its "base".
  std::string text;
  Json report = Json::Object{{"built", false}, {"image", nullptr}};
  if (made.image && !made.image->stored) text = Concat(made.image->root, " is used in place\n");
  for (const auto& stored : {made.image ? made.image->stored : std::nullopt, made.packages}) {
    if (!stored) continue;
    text += OutcomeOf(*stored);
    if (!report["image"].is_null()) report.Set("base", report["image"]);
    report.Set("image", Describe(*stored));
    if (stored->built) report.Set("built", true);
  }
  if (options.tier) {
    STOCKADE_TRY(const std::vector<Stored> parts, BuildVmParts(policy, *made.environment, runtime));
    Json::Array described;
    for (const Stored& part : parts) {
      text += OutcomeOf(part);
      described.push_back(Describe(part));
      if (part.built) report.Set("built", true);
    }
    report.Set("parts", std::move(described));
  }
  return Print(options, text, std::move(*report.object()));
}

Result<int> ImageListCommand(const ImageOptions& options) {
  TextTable sets = {{"ID", "PYTHON", "SIZE", "CREATED", "PACKAGES"}};
  TextTable images = {{"ID", "SIZE", "CREATED", "IMAGE"}};
  TextTable parts = {{"ID", "SIZE", "CREATED", "MICROVM"}};
  TextTable snapshots = {{"ID", "SIZE", "CREATED", "PRELOAD"}};
  Json::Array all;
  for (const Stored& stored : Everything()) {
    TextTable& table = IsVmPart(stored)     ? parts
                       : IsSnapshot(stored) ? snapshots
                       : IsImage(stored)    ? images
                                            : sets;
    table.push_back(RowOf(all.emplace_back(Describe(stored))));
  }
  Strings tables;
  for (const TextTable* table : {&sets, &images, &snapshots, &parts}) {
    if (table->size() > 1) tables.push_back(Tabulate(*table));
  }
  return Print(options, all.empty() ? "There are no images.\n" : Join(tables, "\n"),
               {{"images", all}});
}

Result<int> ImageRemoveCommand(const ImageOptions& options) {
  STOCKADE_TRY(std::vector<Stored> sets, Chosen(options));
  std::string text;
  Json::Array removed;
  for (Stored& set : sets) {
    const std::string id = set.id();
    const auto remove = IsVmPart(set)  ? RemoveVmPart
                        : IsImage(set) ? environment::RemoveImage
                                       : environment::Store::Remove;
    STOCKADE_TRY(const bool gone, remove(std::move(set)));
    text +=
        Concat("Removed ", id, gone ? "" : "; its files stay for as long as they are in use", '\n');
    removed.emplace_back(Json::Object{{"id", id}, {"in_use", !gone}});
  }
  return Print(options, text, {{"removed", removed}});
}

}  // namespace stockade
