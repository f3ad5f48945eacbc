#include "vm_init/kernel_state.h"

#include <linux/random.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "base/sys_jail.h"
#include "base/text.h"
#include "jail/kernel_files.h"

namespace stockade::vm {
namespace {

using jail::Cannot;

Status Mount(const char* type, const char* place) {
  mkdir(place, 0755);
  if (mount(type, place, type, 0, nullptr) != 0) return Cannot(Concat("mount ", place));
  return {};
}

Status LeaveInitramfs() {
  STOCKADE_CHECK(Mount("tmpfs", "/next"));
  if (chdir("/next") != 0 || mount(".", "/", nullptr, MS_MOVE, nullptr) != 0 || chroot(".") != 0) {
    return Cannot("leave the initramfs");
  }
  STOCKADE_CHECK(Mount("devtmpfs", "/dev"));
  STOCKADE_CHECK(Mount("proc", "/proc"));
  return Mount("sysfs", "/sys");
}

}  // namespace

Result<Fd> PrepareKernel() {
  std::vector<std::string> names = jail::ListFolder("/modules");
  std::ranges::sort(names);
  Fd block_driver;
  for (const std::string& name : names) {
    const std::string path = "/modules/" + name;
    Fd module(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    unlink(path.c_str());  // It takes the VM's memory.
    if (name.ends_with("-virtio_blk.ko")) {
      block_driver = std::move(module);
    } else if (!LoadModule(module).ok()) {
      return Cannot("load the module " + name);
    }
  }
  if (!block_driver.valid()) {
    return Failure{ErrorCode::kTierUnavailable, "the kernel must have virtio_blk as a module"};
  }
  STOCKADE_CHECK(LeaveInitramfs());

  // The kernel derives these from its memory, and the jail can only lower them.
  constexpr rlim_t kPlenty = 1U << 20U;
  const rlimit plenty{kPlenty, kPlenty};
  if (setrlimit(RLIMIT_NOFILE, &plenty) != 0 || setrlimit(RLIMIT_NPROC, &plenty) != 0 ||
      !jail::WriteText("/proc/sys/kernel/threads-max", Concat(kPlenty))) {
    return Cannot("raise the kernel's limits");
  }
  // As on other tiers, memory counts when it is used, and not when it is asked for.
  if (!jail::WriteText("/proc/sys/vm/overcommit_memory", "1")) return Cannot("allow overcommit");
  return block_driver;
}

Status LoadModule(const Fd& module) {
  if (sys::LoadModule(module.get()) != 0 && errno != EEXIST) return Cannot("load a module");
  return {};
}

Status Refresh(const Freshness& freshness) {
  if (clock_settime(CLOCK_REALTIME, &freshness.now) != 0) return Cannot("set the clock");
  constexpr int kSize = sizeof freshness.entropy;
  const struct {
    int bits;
    int size;
    std::array<char, kSize> bytes;
  } entropy{8 * kSize, kSize, freshness.entropy};
  // Without the second call, the generator would go on from its old key for up to a minute.
  const Fd device(open("/dev/urandom", O_RDWR | O_CLOEXEC));
  if (ioctl(device.get(), RNDADDENTROPY, &entropy) != 0 ||
      ioctl(device.get(), RNDRESEEDCRNG) != 0) {
    return Cannot("reseed the random generator");
  }
  return {};
}

}  // namespace stockade::vm
