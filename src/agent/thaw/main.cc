// stockade-thaw SNAPSHOT COMMAND...: becomes the Python of which SNAPSHOT is a picture, or runs the
// command if that cannot be done. It runs inside the wall, as the guest, and nothing trusts it.
//
// guests/python/stockade_runner/linux/memory_picture.py writes the snapshot, and describes it.
#include <asm/prctl.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fd.h"

namespace stockade::agent {
namespace {

struct Step {
  std::string_view verb;
  uint64_t address = 0;
  uint64_t size = 0;
  uint64_t access = 0;  // PROT_*.
  uint64_t offset = 0;
  std::string_view rest;

  void* start() const { return reinterpret_cast<void*>(address); }  // NOLINT(*-int-to-ptr)
};

std::string_view TakeUpTo(char separator, std::string_view& text) {
  const std::string_view part = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), part.size() + 1));
  return part;
}

uint64_t TakeNumber(std::string_view& text) {
  const std::string_view word = TakeUpTo(' ', text);
  uint64_t number = 0;
  std::from_chars(word.begin(), word.end(), number);
  return number;
}

Step TakeStep(std::string_view& text) {
  std::string_view line = TakeUpTo('\n', text);
  return {TakeUpTo(' ', line), TakeNumber(line), TakeNumber(line),
          TakeNumber(line),    TakeNumber(line), line};
}

bool Read(int file, void* to, uint64_t size, uint64_t offset) {
  return pread(file, to, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
}

bool Map(const Step& step, int flags, int file = -1) {
  return mmap(step.start(), step.size, static_cast<int>(step.access), MAP_PRIVATE | flags, file,
              static_cast<off_t>(step.offset)) == step.start();
}

bool MapStack(Step step) {
  const uint64_t room = std::exchange(step.offset, 0);
  return munmap(Step{.address = step.address - room}.start(), room) == 0 &&
         Map(step, MAP_FIXED | MAP_ANONYMOUS | MAP_GROWSDOWN);
}

class Thaw {
 public:
  explicit Thaw(const char* path) : snapshot_(open(path, O_RDONLY | O_CLOEXEC)) {}

  // Returns only if it fails.
  void Run() {
    struct stat status{};
    uint64_t size = 0;
    if (fstat(snapshot_.get(), &status) != 0) return;
    const uint64_t end = static_cast<uint64_t>(status.st_size) - sizeof size;
    if (!Read(snapshot_.get(), &size, sizeof size, end) || size > end) return;
    std::string steps(size, '\0');
    if (!Read(snapshot_.get(), steps.data(), size, end - size)) return;
    for (std::string_view rest = steps; !rest.empty();) {
      if (!Take(TakeStep(rest))) return;
    }
  }

 private:
  bool Take(const Step& step) {
    const std::string_view verb = step.verb;
    if (verb == "pid-above") return static_cast<uint64_t>(getpid()) > step.address;
    if (verb == "same-vdso") return HasSameVdso(step);
    if (verb == "reserve") return Map(step, MAP_ANONYMOUS | MAP_FIXED_NOREPLACE);
    if (verb == "library") return OpenLibrary(step);
    if (verb == "load") return Map(step, MAP_FIXED, library_.get());
    if (verb == "map") return Map(step, MAP_FIXED, snapshot_.get());
    if (verb == "zero") return Map(step, MAP_FIXED | MAP_ANONYMOUS | MAP_NORESERVE);
    if (verb == "stack") return MapStack(step);
    if (verb == "copy") return Read(snapshot_.get(), step.start(), step.size, step.offset);
    if (verb == "protect") {
      return mprotect(step.start(), step.size, static_cast<int>(step.access)) == 0;
    }
    if (verb == "wipe-on-fork") return madvise(step.start(), step.size, MADV_WIPEONFORK) == 0;
    if (verb == "kernel") return MoveKernelPages(step);
    if (verb == "resume") Resume(step);
    return false;
  }

  bool HasSameVdso(const Step& step) {
    vdso_shift_ = getauxval(AT_SYSINFO_EHDR) - step.address;
    std::vector<char> theirs(step.size);
    return Read(snapshot_.get(), theirs.data(), step.size, step.offset) &&
           std::memcmp(Step{.address = step.address + vdso_shift_}.start(), theirs.data(),
                       step.size) == 0;
  }

  // The restored C library calls them where they were.
  bool MoveKernelPages(const Step& step) const {
    return mremap(Step{.address = step.address + vdso_shift_}.start(), step.size, step.size,
                  MREMAP_MAYMOVE | MREMAP_FIXED, step.start()) == step.start();
  }

  bool OpenLibrary(const Step& step) {
    library_ = Fd(open(std::string(step.rest).c_str(), O_RDONLY | O_CLOEXEC));
    struct stat status{};
    return fstat(library_.get(), &status) == 0 &&
           static_cast<uint64_t>(status.st_size) == step.size &&
           static_cast<uint64_t>(status.st_mtime) == step.offset;
  }

  // With the other's thread pointer, no code of ours may run: its setcontext takes over at once.
  [[noreturn]] void Resume(const Step& step) {
    library_ = Fd();
    snapshot_ = Fd();
    const std::array<uint64_t, 2> call = {step.size, step.offset};
    asm volatile("syscall; mov (%%rbx), %%rdi; jmp *8(%%rbx)"
                 :
                 : "a"(SYS_arch_prctl), "D"(ARCH_SET_FS), "S"(step.address), "b"(call.data())
                 : "rcx", "r11", "memory");
    __builtin_unreachable();
  }

  Fd snapshot_;
  Fd library_;
  uint64_t vdso_shift_ = 0;
};

}  // namespace
}  // namespace stockade::agent

int main(int count, char** words) {
  if (count < 3) return 2;
  stockade::agent::Thaw(words[1]).Run();
  execv(words[2], words + 2);
  return 127;
}
