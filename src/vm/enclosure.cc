#include "vm/enclosure.h"

#include <linux/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>
#include <utility>

#include "base/sys_jail.h"
#include "base/text.h"
#include "environment/view.h"
#include "jail/identity.h"
#include "jail/kernel_files.h"

namespace stockade::vm {
namespace {

using jail::Cannot;
using jail::Step;
using enum Step::Kind;

// Firecracker is static. QEMU needs its libraries and its firmware.
void ShowProgram(const Hypervisor& hypervisor, std::vector<Step>& steps) {
  const std::string& program = hypervisor.program;
  std::vector<std::string> paths = {"/usr", "/bin", "/lib", "/lib64", "/etc/ld.so.cache"};
  if (hypervisor.firecracker) paths.clear();
  if (hypervisor.firecracker || !environment::IsSystemPath(program)) paths.push_back(program);
  if (!hypervisor.firecracker && !environment::IsSystemPath(program)) {
    const std::string prefix = environment::FolderOf(environment::FolderOf(program));
    for (const char* part : {"/lib", "/lib64", "/share/qemu"}) paths.push_back(prefix + part);
  }
  for (const std::string& path : paths) {
    std::error_code error;
    if (const auto target = std::filesystem::read_symlink(path, error); !error) {
      steps.push_back({kLink, path, target});
    } else if (environment::Exists(path)) {
      steps.push_back({kBind, path, path});
    }
  }
}

// Root's hypervisor runs as nobody, who may not open the host's node. It gets one of its own.
Result<Fd> MakeDevices(const std::vector<std::string>& paths) {
  const Fd context(sys::FsOpen("tmpfs"));
  if (sys::FsSet(context.get(), "mode", "755") != 0 || sys::FsCreate(context.get()) != 0) {
    return Cannot("make the hypervisor's /dev (root needs CAP_SYS_ADMIN for that)");
  }
  Fd folder(sys::FsMount(context.get(), MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC));
  for (const std::string& path : paths) {
    const std::string name = environment::NameIn(path);
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 ||
        mknodat(folder.get(), name.c_str(), S_IFCHR, status.st_rdev) != 0 ||
        fchmodat(folder.get(), name.c_str(), 0666, 0) != 0) {
      return Cannot("give the hypervisor " + path);
    }
  }
  return folder;
}

}  // namespace

Result<Enclosed> StartEnclosed(const Enclosure& enclosure, Program program) {
  const Hypervisor& hypervisor = enclosure.hypervisor;
  if (!hypervisor.jailer.empty()) return StartUnderJailer(enclosure, std::move(program));
  STOCKADE_TRY(const jail::Identity identity, jail::Identity::Find(jail::kGuestId));

  jail::Spec spec = enclosure.limits;
  spec.steps.push_back({kScratch, "/run"});
  ShowProgram(hypervisor, spec.steps);
  for (const SharedFile& file : enclosure.files) {
    if (file.write && identity.replaces_root() &&
        chown(file.path.c_str(), jail::kNobody, jail::kNobody) != 0) {
      return Cannot("give the hypervisor " + file.path);
    }
    spec.steps.push_back({kBind, Concat(kFileFolder, file.name), file.path, file.write});
  }
  std::vector<std::string> devices = {"/dev/null", "/dev/urandom"};
  if (!hypervisor.emulated) devices.emplace_back("/dev/kvm");
  const bool own_devices = identity.replaces_root() && !hypervisor.emulated;
  if (!own_devices) {
    for (const std::string& path : devices) spec.steps.push_back({kDevice, path, path});
  }
  STOCKADE_TRY(jail::HostTrees trees, jail::TakeTreesAsRoot(spec, identity));
  if (own_devices) {
    spec.steps.push_back({kDevice, "/dev"});
    STOCKADE_TRY(trees.emplace_back(), MakeDevices(devices));
  }

  program.arguments.insert(program.arguments.begin(), hypervisor.program);
  STOCKADE_TRY(FirstProcess process, StartConfined(spec, identity, std::move(trees),
                                                   enclosure.cgroup, std::move(program)));
  Fd root = jail::OpenFolder(Concat("/proc/", process.id(), "/root/"));
  return Enclosed{std::move(process), std::move(root)};
}

}  // namespace stockade::vm
