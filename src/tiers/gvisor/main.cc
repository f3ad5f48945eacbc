// stockade-enter: the first program inside gVisor. It becomes the guest's user, takes the process
// tier's system call filter, and runs the agent in its place.
//
// runsc is root in its user namespace, so the files that it may write appear as root's. In one more
// namespace, which exists only inside gVisor, they are the guest's, as on the other tiers.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>

#include "base/fd.h"
#include "base/sys.h"
#include "base/sys_jail.h"
#include "base/text.h"
#include "jail/filter/program.h"
#include "jail/kernel_files.h"
#include "jail/spec.h"

namespace stockade::jail {
namespace {

// gVisor answers this call on a link with EBADF, of which `ls -l` complains.
int HideLinkAttributes() {
  std::array<sock_filter, 4> code = {
      {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
       BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_lgetxattr, 0, 1),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP),
       BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog filter{code.size(), code.data()};
  return sys::SeccompFilter(&filter, 0);
}

Failure Enter(char** command) {
  const std::string map = Concat(kGuestId, " 0 1");
  if (unshare(CLONE_NEWUSER) != 0) return Cannot("make a user namespace in gVisor");
  WriteText("/proc/self/setgroups", "deny");  // Older releases neither have nor need it.
  if (!WriteText("/proc/self/uid_map", map) || !WriteText("/proc/self/gid_map", map)) {
    return Cannot("become the guest's user in gVisor");
  }
  const sock_fprog filter = FilterProgram();
  if (sys::DropCapabilities() != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      HideLinkAttributes() != 0 || sys::SeccompFilter(&filter, 0) != 0) {
    return Cannot("give up privileges in gVisor");
  }
  execv(command[0], command);
  return Cannot("start the agent");
}

}  // namespace
}  // namespace stockade::jail

int main(int count, char** words) {
  if (count < 2) return 2;
  (void)stockade::WriteAll(STDERR_FILENO, stockade::jail::Enter(words + 1).message + '\n');
  return 1;
}
