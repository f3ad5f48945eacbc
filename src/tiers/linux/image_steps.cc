#include "tiers/linux/image_steps.h"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/text.h"
#include "environment/host.h"
#include "environment/view.h"
#include "image/root_folder.h"

namespace stockade {
namespace {

using image::FileKind;
using jail::Step;
using Steps = std::vector<Step>;
using enum Step::Kind;

// Each is a mount, and a descriptor of the jail's.
constexpr size_t kMaxSteps = 4000;

class Planner {
 public:
  Planner(const std::string& path, image::RootFolder root, const Steps& own)
      : path_(path), root_(std::move(root)) {
    for (const Step& step : own) {
      const auto holds = [&step](const Step& other) {
        return other.guest != step.guest && IsWithin(step.guest, other.guest);
      };
      if (std::ranges::none_of(own, holds)) outermost_.push_back(&step);
    }
  }

  Status ShowEntries(const GuestPath& folder) {
    const Fd opened = root_.OpenResolved(folder, O_RDONLY | O_DIRECTORY);
    if (!opened.valid()) {
      return ErrnoFailure(ErrorCode::kTierUnavailable,
                          Concat("cannot read ", path_, folder.text()));
    }
    for (const std::string& name : image::NamesIn(opened.get())) {
      if (folder.is_root() && environment::IsKeptFromImage(name)) continue;
      STOCKADE_TRY(const GuestPath path, folder.Resolve(name));
      STOCKADE_CHECK(Show(opened.get(), name, path));
      if (steps_.size() <= kMaxSteps) continue;
      return Failure{ErrorCode::kTierUnavailable,
                     EscapeForTerminal(Concat(
                         "the image's ", folder.text(),
                         " has too many entries for anything to be added to it: make the mount "
                         "point in the image, or mount elsewhere"))};
    }
    return {};
  }

  Steps Finish() { return std::move(steps_); }

 private:
  Status Show(int folder, const std::string& name, const GuestPath& path) {
    const std::string& guest = path.text();
    const FileKind kind = image::KindIn(folder, name);
    bool whole = true;
    for (const Step* step : outermost_) {
      if (step->guest == guest) return {};
      if (!IsWithin(step->guest, guest)) continue;
      if (kind != FileKind::kFolder && step->kind == kMount) {
        return Failure{ErrorCode::kPolicy,
                       EscapeForTerminal(Concat("cannot mount ", step->source, " at ", step->guest,
                                                ": the image's ", guest, " is a ",
                                                kind == FileKind::kLink ? "symbolic link" : "file",
                                                "; choose another guest path"))};
      }
      whole = whole && HasPlace(*step);
    }
    if (!whole) return kind == FileKind::kFolder ? ShowEntries(path) : Status();
    if (kind == FileKind::kLink) {
      steps_.push_back({kLink, guest, image::TargetIn(folder, name)});
    } else if (kind != FileKind::kNone && kind != FileKind::kOther) {
      steps_.push_back({kBind, guest, path_ + guest});
    }
    return {};
  }

  // Whether it is a folder that can simply cover one of the image's.
  bool HasPlace(const Step& step) const {
    std::error_code error;
    const bool folder = step.kind == kScratch ||
                        (step.kind == kMount && std::filesystem::is_directory(step.source, error));
    const Result<GuestPath> place = GuestPath::Parse(step.guest);
    return folder && place.ok() && root_.OpenResolved(*place, O_PATH | O_DIRECTORY).valid();
  }

  const std::string& path_;
  image::RootFolder root_;
  std::vector<const Step*> outermost_;
  Steps steps_;
};

}  // namespace

Result<Steps> PlanImage(const std::string& image_root, const Steps& own) {
  STOCKADE_TRY(image::RootFolder root, image::RootFolder::Open(image_root));
  Planner planner(image_root, std::move(root), own);
  STOCKADE_CHECK(planner.ShowEntries(GuestPath()));
  return planner.Finish();
}

}  // namespace stockade
