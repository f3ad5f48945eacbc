#include "environment/image_view.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>
#include <string_view>
#include <system_error>

#include "base/text.h"
#include "environment/image_python.h"
#include "environment/survey.h"
#include "environment/view.h"
#include "gate/sha256.h"
#include "image/root_folder.h"

namespace stockade::environment {
namespace {

using image::RootFolder;

constexpr size_t kMaxPathEntries = 256;

// These describe the image's user and its host, and the guest is neither.
constexpr auto kIgnored = std::to_array<std::string_view>({"HOME", "HOSTNAME", "LOGNAME", "USER"});

Strings FoldersIn(std::string_view list) {
  Strings folders = PartsOf(list, ':');
  std::erase_if(folders, [](const std::string& folder) { return !folder.starts_with('/'); });
  folders.resize(std::min(folders.size(), kMaxPathEntries));
  return folders;
}

std::string FindIn(const RootFolder& root, const Strings& path, std::string_view name) {
  for (const std::string& folder : path) {
    std::string program = Concat(folder, '/', name);
    if (root.KindOf(program) == image::FileKind::kProgram) return program;
  }
  return {};
}

// Models type `python` and `python3`, and an image may have only one, or neither.
void AddUsualNames(const RootFolder& root, Environment& view) {
  const std::string folder = Concat(kGuestFolder, "/bin");
  for (const char* name : {"python", "python3"}) {
    if (FindIn(root, view.path, name).empty())
      view.links.push_back({folder + '/' + name, view.python});
  }
  if (!view.links.empty()) view.path.push_back(folder);
}

}  // namespace

Result<Environment> ViewOf(const Image& image) {
  STOCKADE_TRY(const RootFolder root, RootFolder::Open(image.root));
  Environment view{.image_root = image.root,
                   .path = FoldersIn(kSystemPath),
                   .lease = image.stored ? image.stored->lease : nullptr};
  Strings python_path;
  for (const std::string& variable : image.variables()) {
    const size_t sign = variable.find('=');
    if (sign == 0 || sign == std::string::npos || variable.find('\0') != std::string::npos)
      continue;
    const std::string name = variable.substr(0, sign);
    const std::string value = variable.substr(sign + 1);
    if (name == "PYTHONPATH") python_path = FoldersIn(value);
    if (name == "PATH") {
      view.path = FoldersIn(value);
    } else if (std::ranges::count(kIgnored, name) == 0) {
      view.variables.emplace_back(name, value);
    }
  }

  view.shell = FindIn(root, {"/bin"}, "bash");
  if (view.shell.empty()) view.shell = FindIn(root, view.path, "bash");
  if (view.shell.empty()) view.shell = "/bin/sh";
  view.node = FindIn(root, view.path, "node");
  if (const std::optional<ImagePython> python = ImagePython::Find(root, view.path)) {
    view.python = python->program;
    view.python_modules = python->Modules(root, python_path);
    AddUsualNames(root, view);
  }
  return view;
}

Result<Json> WheelTargetOf(const Environment& view) {
  STOCKADE_TRY(const RootFolder root, RootFolder::Open(view.image_root));
  const std::optional<ImagePython> python = ImagePython::Find(root, view.path);
  if (python) return python->Target(root);
  return Failure{ErrorCode::kTierUnavailable,
                 "environment.packages needs Python 3.9 or later on the image's PATH: choose an "
                 "image that has it, or leave the packages out"};
}

Result<std::string> StateOfTree(const std::string& folder, const Context& context) {
  namespace fs = std::filesystem;
  Sha256Stream hash;
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied,
                                         error);
  for (; !error && entry != end(entry); entry.increment(error)) {
    STOCKADE_CHECK(context.Check());
    if (entry.depth() == 0 && IsKeptFromImage(entry->path().filename().native())) {
      entry.disable_recursion_pending();
    } else if (std::error_code gone; !entry->is_symlink(gone)) {  // Its folder shows a new link.
      hash.Add(StateOf({entry->path()}));
    }
  }
  if (!error) return hash.Finish();
  return Failure{ErrorCode::kTierUnavailable,
                 Concat("cannot read all of the image ", folder, ": ", error.message())};
}

}  // namespace stockade::environment
