#include "worker/fs/library.h"

#include <algorithm>
#include <cerrno>
#include <cstdint>

#include "base/text.h"
#include "wire/bytes.h"
#include "wire/mount_points.h"

namespace stockade {
namespace {

constexpr std::string_view kMagic = "STKLIB1\n";
constexpr size_t kHeaderSize = 12;
constexpr size_t kFieldSize = 8;  // An offset and a size. An entry has two fields.

}  // namespace

Result<Library> Library::Open(std::string_view pack) {
  const Failure damaged{ErrorCode::kTierUnavailable, "library.pack is damaged: reinstall Stockade"};
  ByteReader reader(pack);
  if (reader.GetBytes(kMagic.size()) != kMagic) return damaged;
  Library library;
  library.pack_ = pack;
  library.count_ = reader.Get<uint32_t>();
  for (size_t field = 0; field < 2 * library.count_ && reader.ok(); ++field) {
    const uint64_t offset = reader.Get<uint32_t>();
    if (offset + reader.Get<uint32_t>() > pack.size()) return damaged;
  }
  if (!reader.ok()) return damaged;
  return library;
}

bool Library::Covers(const GuestPath& path) {
  return path.IsWithin("/usr/lib/python3.14") || path.IsWithin("/usr/share/zoneinfo");
}

FileReply Library::Handle(const FileRequest& request) const {
  if (request.UsesHandle()) return HandleOpenFile(request);
  if (request.Changes()) return FileError(EROFS);

  const std::string& path = request.path.text();
  if (const std::optional<size_t> index = FindFile(path)) {
    if (request.op == FileOp::kList) return FileError(ENOTDIR);
    FileReply reply = LookAt(StatAt(*index), request);
    if (reply.error == 0 && request.op == FileOp::kOpen) reply.handle = *index + 1;
    return reply;
  }
  const std::string prefix = request.path.is_root() ? path : path + '/';
  const size_t first = LowerBound(prefix);
  if (first == count_ || !PathAt(first).starts_with(prefix)) return FileError(ENOENT);
  if (request.op == FileOp::kList) return List(prefix, request);
  return LookAt(FixedStat(path, FileType::kDirectory), request);
}

std::string_view Library::Field(size_t index, size_t field) const {
  ByteReader reader(pack_.substr(kHeaderSize + (2 * index + field) * kFieldSize));
  const auto offset = reader.Get<uint32_t>();
  return pack_.substr(offset, reader.Get<uint32_t>());
}

size_t Library::LowerBound(std::string_view path) const {
  size_t low = 0;
  for (size_t high = count_; low < high;) {
    const size_t middle = low + (high - low) / 2;
    if (PathAt(middle) < path) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

std::optional<size_t> Library::FindFile(std::string_view path) const {
  const size_t index = LowerBound(path);
  return index < count_ && PathAt(index) == path ? std::optional(index) : std::nullopt;
}

FileStat Library::StatAt(size_t index) const {
  FileStat stat = FixedStat(PathAt(index), FileType::kFile);
  stat.size = DataAt(index).size();
  return stat;
}

FileReply Library::HandleOpenFile(const FileRequest& request) const {
  if (request.handle == 0 || request.handle > count_) return FileError(EBADF);
  const size_t index = request.handle - 1;
  switch (request.op) {
    case FileOp::kRead: {
      const std::string_view data = DataAt(index);
      return {.data = std::string(data.substr(std::min(request.offset, data.size()),
                                              std::min(request.size, kMaxFileData)))};
    }
    case FileOp::kStat:
      return {.stat = StatAt(index)};
    case FileOp::kClose:
      return {};
    default:
      return FileError(EBADF);
  }
}

FileReply Library::List(const std::string& prefix, const FileRequest& request) const {
  FileReply reply;
  for (size_t index = LowerBound(prefix); index < count_ && PathAt(index).starts_with(prefix);) {
    const size_t slash = PathAt(index).find('/', prefix.size());
    const bool is_file = slash == std::string_view::npos;
    const std::string_view path = PathAt(index).substr(0, slash);
    const FileStat stat = FixedStat(path, is_file ? FileType::kFile : FileType::kDirectory);
    reply.entries.push_back({std::string(path.substr(prefix.size())), stat.type, stat.inode});
    // '0' follows '/', so this skips all that is in the folder.
    index = is_file ? index + 1 : std::max(index + 1, LowerBound(Concat(path, '0')));
  }
  CutToPage(request, reply);
  return reply;
}

}  // namespace stockade
