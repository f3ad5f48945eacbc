#include "meter/notifier.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <future>
#include <system_error>
#include <thread>
#include <vector>

#include "base/fd.h"
#include "base/sys_jail.h"

namespace stockade::meter {
namespace {

// From Linux 5.19: a signal cannot interrupt a call that we have taken.
constexpr uint32_t kWaitKillably = 1U << 5U;
// From Linux 6.6: caller and listener hand the CPU straight to each other.
constexpr auto kSetFlags = SECCOMP_IOW(4, uint64_t);
constexpr uint64_t kWakeInStep = 1;

constexpr std::array kWatched = {SYS_openat, SYS_open,     SYS_creat,
                                 SYS_execve, SYS_execveat, SYS_connect};

// The jail's own filter has checked the architecture, and its refusals outrank this one.
int ApplyFilter() {
  std::vector<sock_filter> code = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  for (size_t i = 0; i < kWatched.size(); ++i) {
    code.push_back({BPF_JMP | BPF_JEQ | BPF_K, static_cast<uint8_t>(kWatched.size() - i), 0,
                    static_cast<uint32_t>(kWatched.at(i))});
  }
  code.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW));
  code.push_back(BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF));
  const sock_fprog program{static_cast<uint16_t>(code.size()), code.data()};
  constexpr uint32_t kFlags = SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
  const int listener = sys::SeccompFilter(&program, kFlags | kWaitKillably);
  return listener >= 0 ? listener : sys::SeccompFilter(&program, kFlags);
}

}  // namespace

// The thread comes first, so that it is outside the filter. It is needed for as long as that holds.
std::shared_ptr<const Notifier> Notifier::Start() {
  auto notifier = std::make_shared<Notifier>();
  std::promise<int> promised;
  try {
    std::thread([notifier, listener = promised.get_future()]() mutable {
      if (const Fd owned(listener.get()); owned.valid()) notifier->Serve(owned.get());
    }).detach();
  } catch (const std::system_error&) {
    return nullptr;
  }
  const int listener = ApplyFilter();
  promised.set_value(listener);
  return listener >= 0 ? notifier : nullptr;
}

// If this returns, the watched calls fail from then on.
void Notifier::Serve(int listener) {
  ioctl(listener, kSetFlags, kWakeInStep);
  const auto own = static_cast<uint32_t>(getpid());
  for (;;) {
    seccomp_notif call{};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) != 0) {
      if (errno == EINTR || errno == ENOENT) continue;  // The caller has given up.
      return;
    }
    const int number = call.data.nr;
    const uint64_t flags = number == SYS_creat  ? O_CREAT
                           : number == SYS_open ? call.data.args[1]
                                                : call.data.args[2];
    std::atomic<int64_t>& count = number == SYS_connect                            ? connects_
                                  : number == SYS_execve || number == SYS_execveat ? execs_
                                  : (flags & O_CREAT) != 0                         ? creations_
                                  : (flags & O_DIRECTORY) != 0                     ? folder_opens_
                                                                                   : plain_opens_;
    if (call.pid != own) ++count;
    seccomp_notif_resp answer{.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
}

// An open that makes a file stands for a write, and one of a folder for a read.
Figures Notifier::Read() const {
  Figures figures;
  const auto partly = [](int64_t count) { return Reading{count, Source::kSeccomp, false}; };
  figures[Figure::kFilesOpened] = partly(plain_opens_ + creations_ + folder_opens_);
  figures[Figure::kLookups] = partly(plain_opens_);
  figures[Figure::kWrites] = partly(creations_);
  figures[Figure::kReads] = partly(folder_opens_);
  figures[Figure::kExecs] = partly(execs_);
  figures[Figure::kConnects] = {connects_, Source::kSeccomp};
  return figures;
}

}  // namespace stockade::meter
