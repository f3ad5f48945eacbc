#include "vm_init/disks.h"

#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>
#include <tuple>

#include "base/text.h"
#include "jail/identity.h"
#include "jail/kernel_files.h"
#include "vm/link.h"

namespace stockade::vm {
namespace {

using jail::Cannot;
using jail::Step;

Status MountDisk(const std::string& device) {
  std::array<char, 16> label{};
  const Fd disk(open(device.c_str(), O_RDONLY | O_CLOEXEC));
  posix_fadvise(disk.get(), 0, 0, POSIX_FADV_RANDOM);
  if (read(disk.get(), label.data(), label.size() - 1) < 0) return Cannot("read " + device);
  const std::string_view name = label.data();
  if (name.empty()) return {};

  const std::string place = Concat(kDiskFolder, name);
  mkdir(place.c_str(), 0755);
  const bool writable = name == kScratchDisk || name == kCopiesDisk;
  if ((writable
           ? mount(device.c_str(), place.c_str(), "ext4", MS_NOATIME, "nobarrier,noinit_itable")
           : mount(device.c_str(), place.c_str(), "erofs", MS_RDONLY, nullptr)) != 0) {
    return Cannot(Concat("mount the ", name, " disk"));
  }
  return {};
}

bool IsOnBlankDisk(const Step& step) {
  return step.kind == Step::Kind::kBind &&
         (step.write || step.source.starts_with(Concat(kDiskFolder, kCopiesDisk)));
}

bool MakeFolders(const std::string& path) {
  return access(path.c_str(), F_OK) == 0 ||
         (MakeFolders(path.substr(0, path.rfind('/'))) && mkdir(path.c_str(), 0755) == 0 &&
          chown(path.c_str(), jail::kNobody, jail::kNobody) == 0);
}

// The jail takes the blank disks for the host's, where it makes no link and no mount point.
Status MakePlace(const Step& step, std::span<const Step> earlier) {
  if (step.kind != Step::Kind::kBind && step.kind != Step::Kind::kLink) return {};
  const auto above = std::find_if(earlier.rbegin(), earlier.rend(), [&step](const Step& other) {
    return step.guest.starts_with(other.guest + '/');
  });
  if (above == earlier.rend() || !IsOnBlankDisk(*above)) return {};
  const std::string path = above->source + step.guest.substr(above->guest.size());
  if (!MakeFolders(path.substr(0, path.rfind('/')))) return Cannot("make " + step.guest);
  // If one of these fails, the jail says what is missing.
  if (struct stat status{}; step.kind == Step::Kind::kLink) {
    if (symlink(step.source.c_str(), path.c_str()) == 0)
      std::ignore = lchown(path.c_str(), jail::kNobody, jail::kNobody);
  } else if (stat(step.source.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
    MakeFolders(path);
  } else {
    mknod(path.c_str(), S_IFREG, 0);
  }
  return {};
}

// The disk is somewhat larger than the limit, so a file that the guest cannot see takes the rest.
Status LeaveRoom(uint64_t room) {
  const std::string path = Concat(kDiskFolder, kScratchDisk, "/ballast");
  const Fd ballast(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  struct statvfs system{};
  if (fstatvfs(ballast.get(), &system) != 0) return Cannot("measure the scratch disk");
  const uint64_t free = system.f_bavail * system.f_frsize;
  if (free > room && fallocate(ballast.get(), 0, 0, static_cast<off_t>(free - room)) != 0) {
    return Cannot("size the scratch disk");
  }
  return {};
}

}  // namespace

Status MountDisks(const jail::Spec& spec) {
  mkdir(std::string(kDiskFolder).c_str(), 0755);
  for (const std::string& name : jail::ListFolder("/sys/block")) {
    if (name.starts_with("vd")) STOCKADE_CHECK(MountDisk("/dev/" + name));
  }
  const std::span<const Step> steps = spec.steps;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (IsOnBlankDisk(steps[i]) && !MakeFolders(steps[i].source))
      return Cannot("make " + steps[i].guest);
    STOCKADE_CHECK(MakePlace(steps[i], steps.first(i)));
  }
  return LeaveRoom(spec.disk);
}

}  // namespace stockade::vm
