#include "vm/keeper.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "jail/cgroup.h"
#include "jail/kernel_files.h"
#include "jail/report.h"
#include "vm/blank_disks.h"
#include "vm/relay.h"
#include "vm/root_disks.h"
#include "vm/snapshot.h"

namespace stockade::vm {
namespace {

using jail::Report;
using jail::Step;

// The kernel needs its own share, and some is left for the cache, so that the agent's guard can act
// before the kernel has to. Coarse steps let one snapshot serve similar limits.
Shape ShapeFor(const jail::Spec& spec, const Order& order) {
  constexpr uint64_t kStep = 64;
  const uint64_t guest = spec.memory >> 20U;
  return {(guest + (guest / 16) + 128 + kStep - 1) / kStep * kStep, order.cpus};
}

void PlaceWritableFolders(std::vector<Step>& steps) {
  int number = 0;
  for (Step& step : steps) {
    if (step.kind == Step::Kind::kScratch) {
      step = {Step::Kind::kBind, step.guest, Concat(kDiskFolder, kScratchDisk, '/', ++number),
              true};
    } else if (step.kind == Step::Kind::kMount) {
      step.kind = Step::Kind::kBind;
      step.source = Concat(kDiskFolder, kCopiesDisk, '/', step.source);
    }
  }
}

// The hypervisor inherits this, so that not even a guest that has taken it over can enlarge a disk
// much. The jailer needs room for its copy of Firecracker.
Status ForbidGrowth(const Entry& place) {
  rlim_t most = Mebibytes(128).bytes;
  for (const std::string_view name : {kScratchDisk, kCopiesDisk}) {
    struct stat status{};
    stat(place.Path(name).c_str(), &status);
    most = std::max(most, static_cast<rlim_t>(status.st_size));
  }
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  limit.rlim_cur = limit.rlim_max = std::min(most, limit.rlim_max);
  if (setrlimit(RLIMIT_FSIZE, &limit) != 0) return jail::Cannot("limit the size of files");
  return {};
}

Status SetUp(Machine& machine, const jail::Spec& inside) {
  Freshness fresh;
  if (getentropy(fresh.entropy.data(), fresh.entropy.size()) != 0)
    return jail::Cannot("get entropy");
  clock_gettime(CLOCK_REALTIME, &fresh.now);
  const std::string text =
      std::string(reinterpret_cast<const char*>(&fresh), sizeof fresh) + inside.Dump();
  STOCKADE_CHECK(WriteFrame(machine.link(), {Frame::Kind::kSetUp, text}, machine.await()));
  STOCKADE_TRY(const Frame answer, ReadFrame(machine.link(), machine.await()));
  if (answer.kind == Frame::Kind::kStarted) return {};
  if (answer.kind == Frame::Kind::kUnfit) return Failure{ErrorCode::kPolicy, answer.text};
  return Failure{ErrorCode::kTierUnavailable, "in the VM: " + answer.text};
}

void AnnounceControls(const Hypervisor& hypervisor) {
  std::vector<std::string_view> controls = {
      hypervisor.firecracker ? "firecracker" : "qemu",
      hypervisor.emulated ? "emulated" : "kvm",
      hypervisor.jailer.empty() ? "hypervisor_jail" : "jailer",
      "no_network_device",
      "read_only_root",
      "vm_memory",
      "vm_disk"};
  for (const std::string_view control : controls) {
    jail::SendReport(jail::kReportDescriptor, Report::Kind::kControl, control);
  }
}

class Keeper {
 public:
  Keeper(const jail::Spec& spec, const Order& order)
      : order_(order), shape_(ShapeFor(spec, order)), inside_(spec), outside_(HostLimits(shape_)) {
    outside_.cgroup = std::exchange(inside_.cgroup, {});
    if (!outside_.cgroup.cpu.empty()) outside_.cpus = spec.cpus;
    inside_.cpus = static_cast<double>(shape_.cpus);
    inside_.variables.clear();  // They are the host's.
    inside_.arguments.clear();
  }

  // In the order of their cost, so that a host that can run no VM has packed no disk for it.
  Status Start(const std::string& init) {
    STOCKADE_TRY(hypervisor_, Hypervisor::Find(order_.emulate));
    STOCKADE_TRY(const Store store,
                 Store::Open({.context = {.stop = jail::kReportDescriptor},
                              .progress = [this](std::string_view line) { Show(line); }}));
    STOCKADE_TRY(const Kernel kernel, ObtainKernel(store, init));
    STOCKADE_TRY(const Entry snapshot, ObtainSnapshot(store, hypervisor_, kernel, shape_));
    STOCKADE_TRY(const std::vector<Entry> disks,
                 ObtainRootDisks(store, order_.image, inside_.steps));
    PlaceWritableFolders(inside_.steps);

    // Once the hypervisor has them open, the writable disks lose their names.
    STOCKADE_TRY(const Entry place, store.Borrow());
    const Status restored = Restore(store, snapshot, disks, place);
    Discard(place);
    if (!restored.ok()) return restored.failure();
    if (const Status set_up = SetUp(*machine_, inside_); !set_up.ok()) {
      return machine_->Explain(set_up.failure());
    }
    // From the agent's first word on, the supervisor keeps the time.
    STOCKADE_CHECK(machine_->await()(machine_->link(), POLLIN));
    // No guest code has come yet, as that is for the relay to bring.
    STOCKADE_CHECK(jail::LimitCgroup(outside_));
    machine_->LiftLimit();
    AnnounceControls(hypervisor_);
    return {};
  }

  Failure Serve() { return Relay(STDIN_FILENO, *machine_); }

  void Clear() {
    jail::KillCgroup(outside_.cgroup);
    machine_.reset();
    if (const std::optional<jail::CgroupCounts> counts = jail::ReadCounts(outside_.cgroup)) {
      jail::SendReport(jail::kReportDescriptor, Report::Kind::kCounts, counts->Dump());
    }
    jail::RemoveCgroup(outside_.cgroup);
  }

 private:
  Status Restore(const Store& store, const Entry& snapshot, const std::vector<Entry>& disks,
                 const Entry& place) {
    STOCKADE_CHECK(MakeBlankDisk(store, place, kScratchDisk, inside_.disk));
    STOCKADE_CHECK(order_.copies > 0 ? MakeBlankDisk(store, place, kCopiesDisk, order_.copies)
                                     : MakeUnusedDisk(place, kCopiesDisk));
    std::vector<SharedFile> files;
    for (const std::string_view name : {kStateFile, kMemoryFile}) {
      files.push_back({std::string(name), snapshot.Path(name)});
    }
    for (const std::string_view name : {kScratchDisk, kCopiesDisk}) {
      files.push_back({std::string(name), place.Path(name), true});
    }
    for (size_t i = 0; i < disks.size(); ++i) {
      files.push_back({std::string(kRootDisks.at(i)), disks[i].Path(kDiskFile)});
    }
    STOCKADE_CHECK(ForbidGrowth(place));
    STOCKADE_TRY(cgroup_, jail::Cgroup::Make(outside_));
    machine_ =
        Machine::For({hypervisor_, std::move(files), outside_, cgroup_, store.folder()}, shape_);
    const Status restored = machine_->Restore();
    if (restored.ok()) return {};
    Failure why = machine_->Explain(restored.failure());
    if (why.code == ErrorCode::kClosed) return why;
    // It may be at fault, but a neighbour that holds it has yet to open its files.
    if (flock(snapshot.lock.get(), LOCK_EX | LOCK_NB) != 0) return why;
    Discard(snapshot);
    why.message += ". The next start takes a new snapshot";
    return why;
  }

  void Show(std::string_view line) const {
    const Fd terminal(open(order_.terminal.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC));
    if (!terminal.valid()) return;
    (void)WriteAll(terminal.get(), Concat("stockade: ", EscapeForTerminal(line), '\n'));
  }

  const Order& order_;
  Shape shape_;
  jail::Spec inside_;
  jail::Spec outside_;
  Hypervisor hypervisor_;
  jail::Cgroup cgroup_;
  std::unique_ptr<Machine> machine_;
};

}  // namespace

int Keep(const jail::Spec& spec, const Order& order, const std::string& init) {
  Keeper keeper(spec, order);
  const Status started = keeper.Start(init);
  const Failure end = started.ok() ? keeper.Serve() : started.failure();
  keeper.Clear();
  if (end.code == ErrorCode::kClosed) return 0;
  jail::SendFailure(end);
  return 1;
}

}  // namespace stockade::vm
