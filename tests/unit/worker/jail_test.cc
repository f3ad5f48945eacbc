#include "worker/jail.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <functional>
#include <thread>

namespace stockade::worker {
namespace {

using Probe = std::function<bool()>;

// Exits with 0 if the probe succeeds, and otherwise with its errno.
[[noreturn]] void Try(const Probe& probe, bool jailed) {
  WrittenPages pages;
  if (jailed && !EnterJail(pages).ok()) _exit(255);
  _exit(probe() ? 0 : errno);
}

void ExpectOnlyTheJailRefuses(const Probe& probe) {
  EXPECT_EXIT(Try(probe, false), testing::ExitedWithCode(0), "");
  EXPECT_EXIT(Try(probe, true), testing::ExitedWithCode(EPERM), "");
}

bool Map(int protection) {
  return mmap(nullptr, 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED;
}

TEST(Jail, AllowsThreadsAndMemory) {
#ifdef STOCKADE_SANITIZED
  GTEST_SKIP() << "a sanitizer starts each thread with calls that the jail refuses";
#endif
  const Probe probe = [] {
    bool mapped = false;
    std::thread([&mapped] { mapped = Map(PROT_READ | PROT_WRITE); }).join();
    return mapped;
  };
  EXPECT_EXIT(Try(probe, true), testing::ExitedWithCode(0), "");
}

TEST(Jail, RefusesFiles) {
  ExpectOnlyTheJailRefuses([] { return open("/dev/null", O_RDONLY | O_CLOEXEC) >= 0; });
  ExpectOnlyTheJailRefuses([] { return access("/", F_OK) == 0; });
}

TEST(Jail, RefusesSockets) {
  ExpectOnlyTheJailRefuses([] { return socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) >= 0; });
}

TEST(Jail, RefusesProcessesAndPrograms) {
  ExpectOnlyTheJailRefuses([] { return fork() >= 0; });
  ExpectOnlyTheJailRefuses([] { return execl("/bin/true", "true", nullptr) == 0; });
}

TEST(Jail, RefusesNewCode) {
  ExpectOnlyTheJailRefuses([] { return Map(PROT_READ | PROT_EXEC); });
}

TEST(Jail, RefusesToSignalAnotherProcess) {
  const pid_t test = getpid();
  ExpectOnlyTheJailRefuses([test] { return kill(test, 0) == 0; });
  ExpectOnlyTheJailRefuses([test] { return tgkill(test, test, 0) == 0; });
}

TEST(Jail, RefusesOtherDescriptors) {
  ExpectOnlyTheJailRefuses([] { return write(STDOUT_FILENO, "", 0) == 0; });
}

TEST(Jail, EndsAProcessThatUsesAnotherArchitecturesNumbers) {
  EXPECT_EXIT(Try([] { return syscall(__X32_SYSCALL_BIT | SYS_getpid) >= 0; }, true),
              testing::KilledBySignal(SIGSYS), "");
}

}  // namespace
}  // namespace stockade::worker
