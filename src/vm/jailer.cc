// Firecracker's jailer builds its root in a folder, and changes its user, which cancels a signal at
// the parent's death. So it runs beneath a process 1 of ours, in a tmpfs that only these two have
// mounted.
#include <linux/mount.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "base/sys_jail.h"
#include "base/text.h"
#include "environment/host.h"
#include "jail/kernel_files.h"
#include "jail/report.h"
#include "vm/enclosure.h"

namespace stockade::vm {
namespace {

using jail::Cannot;

constexpr const char* kId = "vm";
// Above the ranges that distributions and systemd give to users and containers.
constexpr uid_t kFirstUser = 0x70000000;

// No two living namespaces on a host have the same number, and the kernel takes the lowest free.
Result<uid_t> UniqueUser() {
  struct stat status{};
  if (stat("/proc/self/ns/pid", &status) != 0) return Cannot("choose a user for Firecracker");
  return kFirstUser + static_cast<uid_t>(status.st_ino & 0x7FFFFFFU);
}

Status ShareFiles(const Enclosure& enclosure, int base, int root, uid_t user) {
  std::vector<Fd> trees;
  for (const SharedFile& file : enclosure.files) {
    const Fd& tree = trees.emplace_back(sys::CopyTree(AT_FDCWD, file.path.c_str()));
    if (sys::RestrictMount(tree.get(), MOUNT_ATTR_NOEXEC | (file.write ? 0 : MOUNT_ATTR_RDONLY),
                           false) != 0 ||
        (file.write && chown(file.path.c_str(), user, user) != 0)) {
      return Cannot("give Firecracker " + file.path);
    }
  }
  if (sys::MoveMount(base, jail::OpenFolder(enclosure.spare_folder).get()) != 0) {
    return Cannot("mount the jailer's folder");
  }
  for (size_t i = 0; i < trees.size(); ++i) {
    const std::string name = Concat('.', kFileFolder, enclosure.files[i].name);
    const Fd place(openat(root, name.c_str(), O_CREAT | O_EXCL | O_CLOEXEC, 0));
    if (sys::MoveMount(trees[i].get(), place.get()) != 0) return Cannot("mount " + name);
  }
  return {};
}

// Returns only if it fails.
Status Supervise(const Enclosure& enclosure, Program program, int base, int root, int& parent) {
  // If the parent has died before the first call, its socket is closed.
  if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 ||
      !jail::SendReport(parent, jail::Report::Kind::kProceed)) {
    return Cannot("reach the parent");
  }
  STOCKADE_CHECK(enclosure.cgroup.Join());
  jail::WriteText("/proc/self/oom_score_adj", "500");
  if (unshare(CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS) != 0 || setsid() < 0 ||
      sys::RestrictMount(Fd(open("/", O_PATH | O_CLOEXEC)).get(), 0, true) != 0) {
    return Cannot("make namespaces for the jailer (root needs CAP_SYS_ADMIN for that)");
  }
  STOCKADE_TRY(const uid_t user, UniqueUser());
  STOCKADE_CHECK(ShareFiles(enclosure, base, root, user));

  // It is in our cgroups already, so the jailer is asked for none.
  const Hypervisor& hypervisor = enclosure.hypervisor;
  program.arguments.insert(
      program.arguments.begin(),
      {hypervisor.jailer, "--id", kId, "--exec-file", hypervisor.program, "--uid", Concat(user),
       "--gid", Concat(user), "--chroot-base-dir", enclosure.spare_folder, "--"});
  const int jailer = sys::Clone(0);
  if (jailer < 0) return Cannot("start the jailer");
  if (jailer == 0) return Execute(std::move(program), parent);
  close_range(0, ~0U, 0);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(jailer, &status, 0));
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

}  // namespace

Result<Enclosed> StartUnderJailer(const Enclosure& enclosure, Program program) {
  const Fd context(sys::FsOpen("tmpfs"));
  // Room for the jailer's copy of Firecracker.
  if (sys::FsSet(context.get(), "size", "128m") != 0 || sys::FsCreate(context.get()) != 0) {
    return Cannot("make the jailer's folder (root needs CAP_SYS_ADMIN for that)");
  }
  const Fd base(sys::FsMount(context.get(), MOUNT_ATTR_NOSUID));
  const std::string name = environment::NameIn(enclosure.hypervisor.program);
  const std::string path = Concat(name, '/', kId, "/root");
  for (const std::string& folder :
       {name, Concat(name, '/', kId), path, Concat(path, kFileFolder)}) {
    // Whatever the umask, since Firecracker runs as another user.
    if (mkdirat(base.get(), folder.c_str(), 0755) != 0 ||
        fchmodat(base.get(), folder.c_str(), 0755, 0) != 0) {
      return Cannot("make the jailer's folder");
    }
  }
  Fd root = jail::OpenFolder(path, base.get());

  STOCKADE_TRY(auto sockets, jail::MakeReportSockets());
  const pid_t id = enclosure.cgroup.Clone(CLONE_NEWPID);
  if (id < 0) return Cannot("make a PID namespace for the jailer");
  if (id == 0) {
    sockets.first = Fd();
    int parent = sockets.second.get();
    const Status failed = Supervise(enclosure, std::move(program), base.get(), root.get(), parent);
    ReportAndExit(parent, failed.failure());
  }
  FirstProcess process(id);
  sockets.second = Fd();
  if (process.handle() < 0) return Cannot("open a pidfd");
  STOCKADE_CHECK(AwaitExec(sockets.first.get()));
  return Enclosed{std::move(process), std::move(root)};
}

}  // namespace stockade::vm
