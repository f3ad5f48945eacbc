// Copies or restores a guest's memory at the cost of the pages that it has written to. The others
// still show the snapshot, or zeros, as those of a new interpreter do.
#ifndef STOCKADE_WORKER_WRITTEN_PAGES_H_
#define STOCKADE_WORKER_WRITTEN_PAGES_H_

#include <unistd.h>

#include <cstdint>
#include <span>

#include "base/fd.h"

namespace stockade::worker {

class WrittenPages {
 public:
  // Before the jail, and after capabilities are dropped: the kernel then tells no physical address.
  // Where it has no page map, as under gVisor, every page is compared.
  void Open();
  int descriptor() const { return map_.get(); }

  // `to` is a new interpreter's, of the same size. For any thread.
  void Copy(std::span<const uint8_t> from, std::span<uint8_t> to) const;
  // Makes `used` equal to `model`, a new interpreter's of the same size. False if that would take
  // more than `most` pages, or there is no page map.
  [[nodiscard]] bool Restore(std::span<const uint8_t> model, std::span<uint8_t> used,
                             size_t most) const;

 private:
  bool Read(const void* address, std::span<uint64_t> entries) const;

  Fd map_;
  size_t page_size_ = static_cast<size_t>(sysconf(_SC_PAGESIZE));
};

}  // namespace stockade::worker

#endif  // STOCKADE_WORKER_WRITTEN_PAGES_H_
