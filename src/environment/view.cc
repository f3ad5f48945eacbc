#include "environment/view.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "base/text.h"
#include "environment/command.h"

namespace stockade::environment {
namespace {

constexpr int kMaxLinks = 40;

// Empty if it is no link.
std::string TargetOf(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  const ssize_t size = readlink(path.c_str(), target.data(), target.size());
  return {target.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

void AddLink(Environment& view, const Environment::Link& link) {
  const auto same = [&link](const Environment::Link& other) { return other.guest == link.guest; };
  if (!IsShown(view, link.guest) && std::ranges::none_of(view.links, same)) {
    view.links.push_back(link);
  }
}

void AddBind(Environment& view, const Environment::Bind& bind) {
  if (IsShown(view, bind.guest)) return;
  const auto covered = [&bind](const auto& other) { return IsWithin(other.guest, bind.guest); };
  std::erase_if(view.binds, covered);
  std::erase_if(view.links, covered);
  view.binds.push_back(bind);
}

void AddOnce(Strings& list, const std::string& item) {
  if (std::ranges::count(list, item) == 0) list.push_back(item);
}

// Only lists of folders are ever set twice.
void AddVariable(Environment& view, const std::string& name, const std::string& value) {
  for (auto& [known, list] : view.variables) {
    if (known != name) continue;
    if (std::ranges::count(PartsOf(list, ':'), value) == 0) list += Concat(':', value);
    return;
  }
  view.variables.emplace_back(name, value);
}

template <typename Pairs>
Json Flatten(const Pairs& pairs) {
  Json::Array flat;
  for (const auto& [first, second] : pairs) flat.insert(flat.end(), {first, second});
  return flat;
}

template <typename Pair>
std::vector<Pair> PairUp(const Json& flat) {
  const Strings items = StringsOf(flat);
  std::vector<Pair> pairs;
  for (size_t i = 0; i + 1 < items.size(); i += 2) pairs.push_back({items[i], items[i + 1]});
  return pairs;
}

}  // namespace

bool IsKeptFromImage(std::string_view name) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {".copies", ".environment", ".stockade", "dev", "proc", "run", "sys", "tmp", "workspace"});
  return std::ranges::count(kNames, name) != 0;
}

bool IsSystemPath(std::string_view path) {
  constexpr std::array kFolders = {"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"};
  const auto holds = [path](const char* folder) { return IsWithin(path, folder); };
  return std::ranges::any_of(kFolders, holds) && !IsWithin(path, "/usr/src") &&
         !IsWithin(path, "/usr/local/src");
}

bool IsShown(const Environment& view, std::string_view path) {
  const auto holds = [path](const Environment::Bind& bind) { return IsWithin(path, bind.guest); };
  return IsSystemPath(path) || std::ranges::any_of(view.binds, holds);
}

void Show(Environment& view, const std::string& path) {
  const std::string real = RealPath(path);
  // Whatever an interpreter says of itself, it does not get a whole home folder.
  if (!path.starts_with('/') || real.size() <= 1 || IsWithin(RealPath(Variable("HOME")), real))
    return;

  Strings ahead = PartsOf(path, '/');
  std::string reached;
  for (int links = 0; !ahead.empty() && links < kMaxLinks;) {
    const std::string name = std::move(ahead.front());
    ahead.erase(ahead.begin());
    if (name == "..") reached = FolderOf(reached);
    if (name == "." || name == "..") continue;

    const std::string next = Concat(reached, '/', name);
    const std::string target = TargetOf(next);
    // The guest has a /home and a /tmp of its own, which cannot become links.
    if (target.empty() || (reached.empty() && !IsSystemPath(next))) {
      reached = next;
      continue;
    }
    ++links;
    AddLink(view, {next, target});
    if (target.starts_with('/')) reached.clear();
    const Strings detour = PartsOf(target, '/');
    ahead.insert(ahead.begin(), detour.begin(), detour.end());
  }
  if (ahead.empty()) AddBind(view, {real, reached});
}

Status ShowLibraries(Environment& view, const std::string& program, const Strings& plugins,
                     const Context& context) {
  if (IsSystemPath(RealPath(program)) && Variable("LD_LIBRARY_PATH").empty()) return {};
  std::string preload = "LD_PRELOAD=";
  for (const std::string& plugin : plugins) preload += Concat(plugin, ':');
  // The dynamic loader then lists them, and runs nothing. A static program just prints its version.
  const Result<std::string> listing =
      Run({{program, "--version"}, {"LD_TRACE_LOADED_OBJECTS=1", preload}}, context);
  if (!listing.ok()) {
    return listing.failure().code == ErrorCode::kInvalid ? Status() : listing.failure();
  }

  const Strings searched = PartsOf(Variable("LD_LIBRARY_PATH"), ':');
  for (const std::string& line : PartsOf(*listing, '\n')) {
    const size_t start = line.find('/');
    const size_t end = line.rfind(" (0x");
    if (end == std::string::npos || start > end) continue;
    const std::string library = line.substr(start, end - start);
    Show(view, library);
    for (const std::string& folder : searched) {
      if (folder.starts_with('/') && RealPath(folder) == RealPath(FolderOf(library))) {
        AddVariable(view, "LD_LIBRARY_PATH", folder);
      }
    }
  }
  return {};
}

void Hide(Environment& view, const std::string& path) {
  const std::string real = RealPath(path);
  if (real.empty()) return;
  if (IsSystemPath(real)) return AddOnce(view.hidden, real);
  for (const Environment::Bind& bind : view.binds) {
    if (IsWithin(real, bind.host)) AddOnce(view.hidden, bind.guest + real.substr(bind.host.size()));
  }
}

void AddToPath(Environment& view, const std::string& folder) {
  // These are on every guest's PATH, and must not come before another interpreter's folder.
  if (folder != "/usr/bin" && folder != "/bin" && folder != "/usr/local/bin") {
    AddOnce(view.path, folder);
  }
}

void AddLease(Environment& view, std::shared_ptr<const void> lease) {
  view.lease = std::make_shared<const std::array<std::shared_ptr<const void>, 2>>(
      std::array{std::move(lease), view.lease});
}

void Merge(Environment& view, const Environment& more) {
  for (const Environment::Bind& bind : more.binds) AddBind(view, bind);
  for (const Environment::Link& link : more.links) AddLink(view, link);
  for (const std::string& path : more.hidden) AddOnce(view.hidden, path);
  for (const std::string& path : more.trusted) AddOnce(view.trusted, path);
  for (const std::string& folder : more.path) AddOnce(view.path, folder);
  for (const auto& [name, value] : more.variables) AddVariable(view, name, value);
  view.python_modules.insert(more.python_modules.begin(), more.python_modules.end());
  if (!more.python.empty()) view.python = more.python;
  if (!more.node.empty()) view.node = more.node;
}

Strings StringsOf(const Json& array) {
  Strings strings;
  if (array.array() == nullptr) return strings;
  for (const Json& item : *array.array()) {
    if (item.string() != nullptr) strings.push_back(*item.string());
  }
  return strings;
}

Json ToJson(const Environment& view) {
  const auto list = [](const auto& items) { return Json::Array(items.begin(), items.end()); };
  return Json::Object{{"binds", Flatten(view.binds)},
                      {"links", Flatten(view.links)},
                      {"hidden", list(view.hidden)},
                      {"trusted", list(view.trusted)},
                      {"python", view.python},
                      {"node", view.node},
                      {"path", list(view.path)},
                      {"variables", Flatten(view.variables)},
                      {"modules", list(view.python_modules)}};
}

Environment FromJson(const Json& json) {
  const Strings modules = StringsOf(json["modules"]);
  return {.binds = PairUp<Environment::Bind>(json["binds"]),
          .links = PairUp<Environment::Link>(json["links"]),
          .hidden = StringsOf(json["hidden"]),
          .trusted = StringsOf(json["trusted"]),
          .python = std::string(json["python"].StringOr("")),
          .node = std::string(json["node"].StringOr("")),
          .path = StringsOf(json["path"]),
          .variables = PairUp<std::pair<std::string, std::string>>(json["variables"]),
          .python_modules = {modules.begin(), modules.end()}};
}

}  // namespace stockade::environment
