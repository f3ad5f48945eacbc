// An interpreter's open descriptors. 0 to 2 are the standard streams and 3 is "/". Those four
// cannot be closed or replaced, because later runs need them.
#ifndef STOCKADE_WORKER_FS_DESCRIPTOR_TABLE_H_
#define STOCKADE_WORKER_FS_DESCRIPTOR_TABLE_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/guest_path.h"
#include "wire/file_protocol.h"
#include "worker/fs/folder_reader.h"
#include "worker/fs/vfs.h"

namespace stockade {

struct Descriptor {
  FileType type = FileType::kOther;  // kOther for the standard streams.
  bool readable = false;
  bool writable = false;
  uint16_t flags = 0;  // WASI's fdflags.

  int stream = 0;  // For a standard stream: which one.

  uint64_t handle = 0;  // For files and devices.
  uint64_t offset = 0;

  GuestPath path;  // For folders, which are known by path alone.
  FolderPosition position;

  static Descriptor ForStream(int number) {
    return {.readable = number == 0, .writable = number != 0, .stream = number};
  }

  bool is_stream() const { return type == FileType::kOther; }
  bool is_folder() const { return type == FileType::kDirectory; }
};

class DescriptorTable {
 public:
  static constexpr uint32_t kRoot = 3;
  static constexpr size_t kMaxDescriptors = 1024;

  explicit DescriptorTable(Vfs& vfs);
  DescriptorTable(const DescriptorTable&) = delete;
  DescriptorTable& operator=(const DescriptorTable&) = delete;
  ~DescriptorTable();

  // For a new table, whose Vfs is a copy of the other's.
  void CopyFrom(const DescriptorTable& other) { slots_ = other.slots_; }

  // Null if `number` is not open. Valid until the table next changes.
  Descriptor* Find(uint32_t number);

  // The lowest free number, which Put then fills.
  std::optional<uint32_t> FindFree() const;
  void Put(uint32_t number, Descriptor descriptor);

  // These return Linux's errno, or 0.
  int Close(uint32_t number);
  int Renumber(uint32_t from, uint32_t to);

 private:
  Vfs& vfs_;
  std::vector<std::optional<Descriptor>> slots_;
};

}  // namespace stockade

#endif  // STOCKADE_WORKER_FS_DESCRIPTOR_TABLE_H_
