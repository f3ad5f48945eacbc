#include "vm_init/disks.h"

#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/text.h"
#include "jail/kernel_files.h"
#include "vm/link.h"

namespace stockade::vm {
namespace {

using jail::Cannot;

constexpr uid_t kNobody = 65534;  // Who root's guest is outside its namespace.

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
  for (const jail::Step& step : spec.steps) {
    if (step.kind != jail::Step::Kind::kBind) continue;
    if (!step.write && !step.source.starts_with(Concat(kDiskFolder, kCopiesDisk))) continue;
    const char* folder = step.source.c_str();
    if ((mkdir(folder, 0755) != 0 && errno != EEXIST) || chown(folder, kNobody, kNobody) != 0) {
      return Cannot("make " + step.guest);
    }
  }
  return LeaveRoom(spec.disk);
}

}  // namespace stockade::vm
