#include "worker/written_pages.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

namespace stockade::worker {
namespace {

// The bits of an entry in /proc/self/pagemap.
constexpr uint64_t kPresent = uint64_t{1} << 63U;
constexpr uint64_t kSwapped = uint64_t{1} << 62U;
constexpr uint64_t kOfFile = uint64_t{1} << 61U;

constexpr size_t kCacheLine = 64;

bool IsWritten(uint64_t entry) {
  return (entry & kSwapped) != 0 || (entry & (kPresent | kOfFile)) == kPresent;
}

}  // namespace

void WrittenPages::Open() {
  map_ = Fd(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
  // A map that misses this very page would lose a fork's variables.
  std::array<uint64_t, 1> entry{};
  if (!Read(entry.data(), entry) || !IsWritten(entry[0])) map_ = Fd();
}

bool WrittenPages::Read(const void* address, std::span<uint64_t> entries) const {
  const uintptr_t page = reinterpret_cast<uintptr_t>(address) / page_size_;
  return map_.valid() && pread(map_.get(), entries.data(), entries.size_bytes(),
                               static_cast<off_t>(page * sizeof(uint64_t))) ==
                             static_cast<ssize_t>(entries.size_bytes());
}

void WrittenPages::Copy(std::span<const uint8_t> from, std::span<uint8_t> to) const {
  std::array<uint64_t, 4096> buffer{};
  for (size_t at = 0; at < from.size();) {
    const auto entries =
        std::span(buffer).first(std::min(buffer.size(), (from.size() - at) / page_size_));
    const bool known = Read(&from[at], entries);
    for (const uint64_t entry : entries) {
      if (known ? IsWritten(entry) : std::memcmp(&from[at], &to[at], page_size_) != 0)
        std::memcpy(&to[at], &from[at], page_size_);
      at += page_size_;
    }
  }
}

bool WrittenPages::Restore(std::span<const uint8_t> model, std::span<uint8_t> used,
                           size_t most) const {
  std::vector<uint64_t> entries(used.size() / page_size_);
  if (!Read(used.data(), entries) ||
      std::cmp_greater(std::ranges::count_if(entries, IsWritten), most))
    return false;
  for (size_t page = 0; page < entries.size(); ++page) {
    const size_t at = page * page_size_;
    if (!IsWritten(entries[page])) continue;
    // A line that is only read can stay in the cache of the core that runs the guest.
    for (size_t line = at; line < at + page_size_; line += kCacheLine) {
      if (std::memcmp(&used[line], &model[line], kCacheLine) != 0)
        std::memcpy(&used[line], &model[line], kCacheLine);
    }
  }
  return true;
}

}  // namespace stockade::worker
