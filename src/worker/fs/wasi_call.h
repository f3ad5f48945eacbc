// What the WASI functions share: the guest's memory, and the numbers of preview 1.
#ifndef STOCKADE_WORKER_FS_WASI_CALL_H_
#define STOCKADE_WORKER_FS_WASI_CALL_H_

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <type_traits>

#include "wire/file_protocol.h"
#include "worker/fs/wasi.h"

namespace stockade::wasi {

// The only way to the guest's bytes. Addresses need no alignment.
class GuestMemory {
 public:
  explicit GuestMemory(std::span<uint8_t> bytes) : bytes_(bytes) {}

  std::optional<std::span<char>> Slice(uint64_t address, uint64_t size) const {
    if (address > bytes_.size() || size > bytes_.size() - address) return std::nullopt;
    return std::span(reinterpret_cast<char*>(bytes_.data()) + address, size);
  }

  // These return EFAULT, or 0.
  template <typename T>
  [[nodiscard]] int Load(uint64_t address, T& value) const {
    const auto bytes = Slice(address, sizeof value);
    if (bytes) std::memcpy(&value, bytes->data(), sizeof value);
    return bytes ? 0 : EFAULT;
  }

  // Padding would show the guest bytes of the worker's stack.
  template <typename T>
    requires std::has_unique_object_representations_v<T>
  [[nodiscard]] int Store(uint64_t address, const T& value) const {
    const auto bytes = Slice(address, sizeof value);
    if (bytes) std::memcpy(bytes->data(), &value, sizeof value);
    return bytes ? 0 : EFAULT;
  }

 private:
  std::span<uint8_t> bytes_;
};

struct Call {
  Wasi& wasi;
  GuestMemory memory;

  Descriptor* Find(uint32_t number) const { return wasi.descriptors.Find(number); }
  bool Interrupted() const { return !wasi.host.Sleep(Duration::zero()); }
};

inline constexpr uint64_t kRightRead = 1 << 1;
inline constexpr uint64_t kRightWrite = 1 << 6;
inline constexpr uint16_t kFlagAppend = 1;
inline constexpr uint16_t kAllDescriptorFlags = 31;

uint16_t ToWasiErrno(int error);
uint8_t ToWasiType(FileType type);
[[nodiscard]] int StoreStat(const Call& call, uint32_t address, const FileStat& stat);
// Completes a kSetTimes request from WASI's arguments, and sends it.
int SetTimes(const Call& call, FileRequest request, uint64_t accessed, uint64_t modified,
             uint32_t flags);

}  // namespace stockade::wasi

#endif  // STOCKADE_WORKER_FS_WASI_CALL_H_
