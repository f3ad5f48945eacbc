// What can be done with an open descriptor, other than moving data.
#include <array>
#include <string>
#include <utility>

#include "wire/bytes.h"
#include "worker/fs/wasi_functions.h"

namespace stockade::wasi {
namespace {

constexpr uint64_t kRightSeek = 1 << 2;
constexpr uint64_t kRightTell = 1 << 5;
constexpr uint64_t kRightReaddir = 1 << 14;
constexpr uint64_t kAllRights = (1 << 30) - 1;

// Rights decide nothing here. The guest's libc derives the access mode and isatty from them.
uint64_t RightsOf(const Descriptor& descriptor) {
  if (descriptor.is_folder()) return kAllRights & ~kRightWrite;
  uint64_t rights = kAllRights & ~kRightReaddir;
  if (!descriptor.readable) rights &= ~kRightRead;
  if (!descriptor.writable) rights &= ~kRightWrite;
  if (descriptor.is_stream()) rights &= ~(kRightSeek | kRightTell);
  return rights;
}

FileRequest StatRequest(const Descriptor& descriptor) {
  return {.op = FileOp::kStat, .handle = descriptor.handle, .path = descriptor.path};
}

// A cookie is the number of entries before the one wanted. libc continues after the last whole
// entry that it got, which is where `position` stands; any other cookie means counting afresh.
int SeekFolder(const Call& call, Descriptor& folder, uint64_t cookie) {
  FolderPosition& position = folder.position;
  if (cookie < position.count) position = {};
  while (position.count < cookie) {
    if (call.Interrupted()) return EINTR;
    const auto [error, entry] = call.wasi.folders.After(call.wasi.vfs, folder.path, position.name);
    if (entry == nullptr) return error;
    position = {position.count + 1, entry->name};
  }
  return 0;
}

std::string EncodeEntry(const FileEntry& entry, uint64_t next_cookie) {
  std::string bytes;
  ByteWriter writer(bytes);
  writer.Put(next_cookie);
  writer.Put(entry.inode);
  writer.Put(static_cast<uint32_t>(entry.name.size()));
  writer.Put<uint32_t>(ToWasiType(entry.type));
  return bytes + entry.name;
}

}  // namespace

int FdAdvise(const Call& call, uint32_t fd, uint64_t /*offset*/, uint64_t /*size*/,
             uint32_t /*advice*/) {
  return call.Find(fd) == nullptr ? EBADF : 0;
}

int FdAllocate(const Call& call, uint32_t fd, uint64_t offset, uint64_t size) {
  const Descriptor* descriptor = call.Find(fd);
  if (descriptor == nullptr || !descriptor->writable) return EBADF;
  if (descriptor->is_stream()) return ESPIPE;
  if (offset > kMaxFileSize || size > kMaxFileSize) return EFBIG;
  const FileReply reply = call.wasi.vfs.Handle(StatRequest(*descriptor));
  if (reply.error != 0 || offset + size <= reply.stat.size) return reply.error;
  return FdFilestatSetSize(call, fd, offset + size);
}

int FdClose(const Call& call, uint32_t fd) { return call.wasi.descriptors.Close(fd); }

int FdFdstatGet(const Call& call, uint32_t fd, Address result) {
  const Descriptor* descriptor = call.Find(fd);
  if (descriptor == nullptr) return EBADF;
  const uint64_t type_and_flags = ToWasiType(descriptor->type) | uint64_t{descriptor->flags} << 16;
  const uint64_t inherited = descriptor->is_folder() ? kAllRights : 0;
  return call.memory.Store(result, std::array{type_and_flags, RightsOf(*descriptor), inherited});
}

int FdFdstatSetFlags(const Call& call, uint32_t fd, uint32_t flags) {
  Descriptor* descriptor = call.Find(fd);
  if (descriptor == nullptr) return EBADF;
  descriptor->flags = flags & kAllDescriptorFlags;
  return 0;
}

int FdFilestatGet(const Call& call, uint32_t fd, Address result) {
  const Descriptor* descriptor = call.Find(fd);
  if (descriptor == nullptr) return EBADF;
  if (descriptor->is_stream()) return StoreStat(call, result, {.inode = fd + 1});
  const FileReply reply = call.wasi.vfs.Handle(StatRequest(*descriptor));
  return reply.error != 0 ? reply.error : StoreStat(call, result, reply.stat);
}

int FdFilestatSetSize(const Call& call, uint32_t fd, uint64_t size) {
  const Descriptor* descriptor = call.Find(fd);
  if (descriptor == nullptr) return EBADF;
  if (descriptor->handle == 0 || !descriptor->writable || size > INT64_MAX) return EINVAL;
  if (size > kMaxFileSize) return EFBIG;
  return call.wasi.vfs.Handle({.op = FileOp::kTruncate, .handle = descriptor->handle, .size = size})
      .error;
}

int FdFilestatSetTimes(const Call& call, uint32_t fd, uint64_t accessed, uint64_t modified,
                       uint32_t flags) {
  const Descriptor* descriptor = call.Find(fd);
  if (descriptor == nullptr) return EBADF;
  if (descriptor->is_stream()) return EINVAL;
  return SetTimes(call, StatRequest(*descriptor), accessed, modified, flags);
}

int FdPrestatGet(const Call& call, uint32_t fd, Address result) {
  if (fd != DescriptorTable::kRoot) return EBADF;
  return call.memory.Store(result, std::array<uint32_t, 2>{0, 1});  // A folder; its name's size.
}

int FdPrestatDirName(const Call& call, uint32_t fd, Address name, uint32_t size) {
  if (fd != DescriptorTable::kRoot) return EBADF;
  return size == 0 ? ENAMETOOLONG : call.memory.Store(name, '/');
}

// A buffer that is not filled means the end, so the last entry may have to be cut off.
int FdReaddir(const Call& call, uint32_t fd, Address buffer, uint32_t size, uint64_t cookie,
              Address done) {
  Descriptor* folder = call.Find(fd);
  if (folder == nullptr) return EBADF;
  if (!folder->is_folder()) return ENOTDIR;
  const auto out = call.memory.Slice(buffer, size);
  if (!out) return EFAULT;
  if (const int error = SeekFolder(call, *folder, cookie)) return error;

  FolderPosition& position = folder->position;
  size_t used = 0;
  while (used < size) {
    if (used >= kMaxFileData && call.Interrupted()) return EINTR;
    const auto [error, entry] = call.wasi.folders.After(call.wasi.vfs, folder->path, position.name);
    if (error != 0) return error;
    if (entry == nullptr) break;
    const std::string bytes = EncodeEntry(*entry, position.count + 1);
    const size_t copied = bytes.copy(out->data() + used, size - used);
    if (copied == bytes.size()) position = {position.count + 1, entry->name};
    used += copied;
  }
  return call.memory.Store(done, static_cast<uint32_t>(used));
}

int FdRenumber(const Call& call, uint32_t from, uint32_t to) {
  return call.wasi.descriptors.Renumber(from, to);
}

// Writes have already reached memory or the host's kernel. A guest cannot make the supervisor wait
// for a disk.
int FdSync(const Call& call, uint32_t fd) { return call.Find(fd) == nullptr ? EBADF : 0; }

}  // namespace stockade::wasi
