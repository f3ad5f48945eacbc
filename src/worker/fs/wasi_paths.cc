// The functions that name a file by a path, relative to an open folder.
#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "worker/fs/wasi_functions.h"

namespace stockade::wasi {
namespace {

constexpr std::array<std::string_view, 3> kStreamPaths = {"/dev/stdin", "/dev/stdout",
                                                          "/dev/stderr"};

struct Named {
  int error = 0;
  GuestPath path;
  bool must_be_folder = false;  // It ended in a slash, which normalising removes.
};

Named Resolve(const Call& call, uint32_t fd, Address address, uint32_t size) {
  const Descriptor* folder = call.Find(fd);
  if (folder == nullptr) return {.error = EBADF};
  if (!folder->is_folder()) return {.error = ENOTDIR};
  const auto bytes = call.memory.Slice(address, size);
  if (!bytes) return {.error = EFAULT};
  if (size == 0) return {.error = ENOENT};
  if (size > GuestPath::kMaxSize) return {.error = ENAMETOOLONG};
  const std::string_view text(bytes->data(), size);
  if (text.find('\0') != std::string_view::npos) return {.error = EINVAL};
  Result<GuestPath> path = folder->path.Resolve(text);
  if (!path.ok()) return {.error = ENAMETOOLONG};

  Named named{.path = *std::move(path),
              .must_be_folder = text.ends_with('/') || text.ends_with("/.")};
  if (named.must_be_folder) {
    const FileReply reply = call.wasi.vfs.Handle({.op = FileOp::kStat, .path = named.path});
    if (reply.error == 0 && reply.stat.type != FileType::kDirectory) named.error = ENOTDIR;
  }
  return named;
}

FileReply Send(const Call& call, FileOp op, Named named, uint32_t flags = 0) {
  if (named.error != 0) return FileError(named.error);
  return call.wasi.vfs.Handle({.op = op, .path = std::move(named.path), .flags = flags});
}

uint32_t LookupFlags(uint32_t lookup) { return (lookup & 1) != 0 ? 0 : FileRequest::kNoFollow; }

uint32_t OpenFlags(uint32_t open_flags, uint64_t rights) {
  uint32_t flags = 0;
  if ((open_flags & 1) != 0) flags |= FileRequest::kCreate;
  if ((open_flags & 2) != 0) flags |= FileRequest::kDirectory;
  if ((open_flags & 4) != 0) flags |= FileRequest::kExclusive;
  if ((open_flags & 8) != 0) flags |= FileRequest::kTruncate;
  if ((rights & kRightRead) != 0) flags |= FileRequest::kRead;
  if ((rights & kRightWrite) != 0) flags |= FileRequest::kWrite;
  return flags;
}

}  // namespace

int PathCreateDirectory(const Call& call, uint32_t fd, Address path, uint32_t size) {
  return Send(call, FileOp::kMkdir, Resolve(call, fd, path, size)).error;
}

int PathRemoveDirectory(const Call& call, uint32_t fd, Address path, uint32_t size) {
  return Send(call, FileOp::kRmdir, Resolve(call, fd, path, size)).error;
}

int PathUnlinkFile(const Call& call, uint32_t fd, Address path, uint32_t size) {
  return Send(call, FileOp::kUnlink, Resolve(call, fd, path, size)).error;
}

int PathFilestatGet(const Call& call, uint32_t fd, uint32_t lookup, Address path, uint32_t size,
                    Address result) {
  const FileReply reply =
      Send(call, FileOp::kStat, Resolve(call, fd, path, size), LookupFlags(lookup));
  return reply.error != 0 ? reply.error : StoreStat(call, result, reply.stat);
}

int PathFilestatSetTimes(const Call& call, uint32_t fd, uint32_t lookup, Address path,
                         uint32_t size, uint64_t accessed, uint64_t modified, uint32_t flags) {
  const Named named = Resolve(call, fd, path, size);
  if (named.error != 0) return named.error;
  return SetTimes(call, {.path = named.path, .flags = LookupFlags(lookup)}, accessed, modified,
                  flags);
}

int PathOpen(const Call& call, uint32_t fd, uint32_t lookup, Address path, uint32_t size,
             uint32_t open_flags, uint64_t rights, uint64_t /*inherited_rights*/, uint32_t flags,
             Address result) {
  const Named named = Resolve(call, fd, path, size);
  if (named.error != 0) return named.error;
  const uint32_t wanted = OpenFlags(open_flags, rights) | LookupFlags(lookup);
  if (named.must_be_folder && (wanted & FileRequest::kCreate) != 0) return EISDIR;

  // Nothing may fail once the file is open, or has been made.
  const std::optional<uint32_t> number = call.wasi.descriptors.FindFree();
  if (!number) return EMFILE;
  if (const int error = call.memory.Store(result, *number)) return error;
  if (const auto* stream = std::ranges::find(kStreamPaths, named.path.text());
      stream != kStreamPaths.end()) {
    call.wasi.descriptors.Put(*number, Descriptor::ForStream(stream - kStreamPaths.begin()));
    return 0;
  }
  const FileReply reply = Send(call, FileOp::kOpen, named, wanted);
  if (reply.error != 0) return reply.error;

  Descriptor descriptor{.type = reply.stat.type,
                        .readable = (wanted & FileRequest::kRead) != 0,
                        .writable = (wanted & FileRequest::kWrite) != 0,
                        .flags = static_cast<uint16_t>(flags & kAllDescriptorFlags),
                        .handle = reply.handle};
  if (descriptor.is_folder()) descriptor.path = named.path;
  call.wasi.descriptors.Put(*number, std::move(descriptor));
  return 0;
}

int PathReadlink(const Call& call, uint32_t fd, Address path, uint32_t size, Address buffer,
                 uint32_t buffer_size, Address done) {
  const auto out = call.memory.Slice(buffer, buffer_size);
  if (!out) return EFAULT;
  const FileReply reply = Send(call, FileOp::kReadLink, Resolve(call, fd, path, size));
  if (reply.error != 0) return reply.error;
  return call.memory.Store(done, static_cast<uint32_t>(reply.data.copy(out->data(), out->size())));
}

int PathRename(const Call& call, uint32_t fd, Address path, uint32_t size, uint32_t new_fd,
               Address new_path, uint32_t new_size) {
  const Named from = Resolve(call, fd, path, size);
  if (from.error != 0) return from.error;
  const Named to = Resolve(call, new_fd, new_path, new_size);
  if (to.error != 0) return to.error;
  if (to.must_be_folder) {
    const FileReply source = Send(call, FileOp::kStat, from);
    if (source.error == 0 && source.stat.type != FileType::kDirectory) return ENOTDIR;
  }
  return call.wasi.vfs.Handle({.op = FileOp::kRename, .path = from.path, .new_path = to.path})
      .error;
}

}  // namespace stockade::wasi
