#include "vm/snapshot.h"

#include <sys/stat.h>
#include <unistd.h>

#include <ctime>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "environment/cache.h"
#include "jail/kernel_files.h"
#include "vm/blank_disks.h"

namespace stockade::vm {
namespace {

// A host that was only busy gets another chance.
constexpr time_t kVerdictSeconds = 3600;

// A /dev/kvm that opens may still run nothing. Each start would wait for that anew.
class Verdict {
 public:
  Verdict(const Store& store, const Hypervisor& hypervisor, const std::string& stamp)
      : store_(store),
        recipe_{.kind = "verdict",
                .about = "no VM boots under " + hypervisor.program,
                .key = hypervisor.program,
                .stamp = Concat(stamp, hypervisor.patience.count())} {}

  Status Check() const {
    const Entry found = store_.Find(recipe_);
    struct stat status{};
    if (!found.lock.valid() || stat(found.Path("reason").c_str(), &status) != 0) return {};
    if (status.st_mtime + kVerdictSeconds < time(nullptr)) {
      Discard(found);
      return {};
    }
    return Failure{ErrorCode::kTierUnavailable,
                   Concat(jail::ReadText(found.Path("reason")),
                          ". This is remembered for an hour, or until `stockade image remove ",
                          found.id(), '`')};
  }

  Failure Pass(Failure failure) {
    failure.message +=
        ". KVM does not work here, as in some nested VMs: use another machine or tier. If the host "
        "is only slow, set STOCKADE_BOOT_TIMEOUT";
    recipe_.make = [&](const Entry& draft) -> Status {
      STOCKADE_CHECK(CreateFile(draft.Path("reason"), failure.message));
      return {};
    };
    (void)store_.Obtain(recipe_);
    return failure;
  }

 private:
  const Store& store_;
  Recipe recipe_;
};

Status Take(const Store& store, const Hypervisor& hypervisor, const Kernel& kernel, Shape shape,
            const Entry& draft, Verdict& verdict) {
  std::vector<SharedFile> files = {
      {std::string(kKernelFile), kernel.image.Path(kKernelFile)},
      {std::string(kInitramfsFile), kernel.initramfs.Path(kInitramfsFile)}};
  for (const auto& [name, write] : Drives()) {
    STOCKADE_CHECK(MakeUnusedDisk(draft, name));
    files.push_back({std::string(name), draft.Path(name), write});
  }
  for (const std::string_view name : {kStateFile, kMemoryFile}) {
    STOCKADE_CHECK(CreateFile(draft.Path(name)));
    files.push_back({std::string(name), draft.Path(name), true});
  }
  // No guest code runs in it, so the sandbox's limits neither hold nor pay for it.
  const jail::Spec limits = HostLimits(shape);
  jail::Cgroup none;
  const auto machine =
      Machine::For({hypervisor, std::move(files), limits, none, store.folder()}, shape);
  if (const Status booted = machine->Boot(); !booted.ok()) {
    const Failure why = machine->Explain(booted.failure());
    return machine->timed_out() && !hypervisor.emulated ? verdict.Pass(why) : why;
  }
  machine->ResetLimit();
  if (const Status saved = machine->Save(); !saved.ok()) return machine->Explain(saved.failure());

  for (const Drive& drive : Drives()) unlink(draft.Path(drive.name).c_str());
  for (const std::string_view name : {kStateFile, kMemoryFile}) {
    if (chown(draft.Path(name).c_str(), geteuid(), getegid()) != 0) {
      return jail::Cannot("take the snapshot back from the hypervisor");
    }
  }
  return {};
}

}  // namespace

Result<Entry> ObtainSnapshot(const Store& store, const Hypervisor& hypervisor, const Kernel& kernel,
                             Shape shape) {
  // After the host's own boot, its CPU or kernel may be another.
  const std::string stamp = jail::ReadText("/proc/sys/kernel/random/boot_id") +
                            StampOf(hypervisor.program) + StampOf(kernel.image.Path(kKernelFile));
  const std::string about = Concat(hypervisor.emulated ? "emulated " : "", hypervisor.name(), ", ",
                                   shape.mebibytes, " MiB, ", shape.cpus, " CPU");
  Verdict verdict(store, hypervisor, stamp);
  return store.Obtain(
      {.kind = "snapshot",
       .about = about,
       .key = Concat(about, hypervisor.program, kernel.initramfs.key()),
       .stamp = stamp + StampOf(kernel.initramfs.Path(kInitramfsFile)) + StampOf("/proc/self/exe"),
       .make = [&](const Entry& draft) -> Status {
         if (!hypervisor.emulated) STOCKADE_CHECK(verdict.Check());
         return Take(store, hypervisor, kernel, shape, draft, verdict);
       }});
}

jail::Spec HostLimits(Shape shape) {
  // The most of the hypervisor's own memory is an emulator's translations, and of its threads
  // those that wait for disks.
  return {.memory = Mebibytes(shape.mebibytes + (shape.mebibytes / 64) + 256).bytes,
          .tasks = static_cast<uint64_t>(shape.cpus) + 128,
          .cpus = static_cast<double>(shape.cpus) + 1,
          .disk = Mebibytes(1).bytes,
          .turn = static_cast<uint64_t>(getpid())};
}

}  // namespace stockade::vm
