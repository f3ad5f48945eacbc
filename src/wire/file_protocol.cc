#include "wire/file_protocol.h"

#include <algorithm>

#include "base/text.h"
#include "wire/bytes.h"

namespace stockade {
namespace {

constexpr uint32_t kAllFlags = FileRequest::kPrivate * 2 - 1;
constexpr uint32_t kMaxErrno = 4095;
constexpr uint64_t kMaxHandle = (uint64_t{1} << 53) - 1;

Failure Malformed(std::string_view what) {
  return {ErrorCode::kProtocol, Concat("malformed file message: ", what)};
}

void PutTime(ByteWriter& writer, std::optional<uint64_t> time) {
  writer.Put<uint8_t>(time.has_value());
  writer.Put(time.value_or(0));
}

std::optional<uint64_t> GetTime(ByteReader& reader) {
  const bool present = reader.Get<uint8_t>() != 0;
  const auto time = reader.Get<uint64_t>();
  return present ? std::optional(time) : std::nullopt;
}

Result<GuestPath> GetPath(ByteReader& reader) {
  Result<GuestPath> path = GuestPath::Parse(reader.GetSized());
  if (!path.ok()) return Malformed(path.failure().message);
  return path;
}

Result<FileType> GetType(ByteReader& reader) {
  const auto type = static_cast<FileType>(reader.Get<uint8_t>());
  if (type > FileType::kDevice) return Malformed("unknown file type");
  return type;
}

// Both messages end with their data.
Result<std::string> GetData(ByteReader& reader) {
  const std::string_view data = reader.GetSized();
  if (!reader.ok() || !reader.rest().empty()) return Malformed("wrong length");
  if (data.size() > kMaxFileData) return Malformed("more than 1 MiB of data");
  return std::string(data);
}

// The owner joins these names to host paths when it downloads a folder.
bool IsPlainName(std::string_view name) {
  return !name.empty() && name.size() <= GuestPath::kMaxNameSize && name != "." && name != ".." &&
         name.find_first_of(std::string_view("/\0", 2)) == std::string_view::npos;
}

Result<std::vector<FileEntry>> GetEntries(ByteReader& reader) {
  const auto count = reader.Get<uint32_t>();
  if (count > kMaxListEntries) return Malformed("too many entries");
  std::vector<FileEntry> entries;
  while (entries.size() < count) {
    FileEntry entry{.name = std::string(reader.GetSized())};
    if (!IsPlainName(entry.name)) return Malformed("bad name in a listing");
    if (!entries.empty() && entry.name <= entries.back().name) return Malformed("unsorted listing");
    STOCKADE_TRY(entry.type, GetType(reader));
    entry.inode = reader.Get<uint64_t>();
    entries.push_back(std::move(entry));
  }
  return entries;
}

}  // namespace

std::string_view NameOf(FileType type) {
  switch (type) {
    case FileType::kFile:
      return "file";
    case FileType::kDirectory:
      return "directory";
    case FileType::kLink:
      return "link";
    default:
      return "other";
  }
}

bool FileRequest::UsesHandle() const {
  switch (op) {
    case FileOp::kClose:
    case FileOp::kRead:
    case FileOp::kWrite:
    case FileOp::kTruncate:
      return true;
    case FileOp::kStat:
    case FileOp::kSetTimes:
      return handle != 0;
    default:
      return false;
  }
}

bool FileRequest::Changes() const {
  switch (op) {
    case FileOp::kOpen:
      return HasAny(kWrite | kCreate | kTruncate);
    case FileOp::kClose:
    case FileOp::kRead:
    case FileOp::kStat:
    case FileOp::kList:
    case FileOp::kReadLink:
      return false;
    default:
      return true;
  }
}

size_t PageSize(const FileRequest& request) {
  return request.size == 0 ? kMaxListEntries : std::min<uint64_t>(request.size, kMaxListEntries);
}

void CutToPage(const FileRequest& request, FileReply& reply) {
  std::vector<FileEntry>& entries = reply.entries;
  std::erase_if(entries, [&request](const FileEntry& entry) { return entry.name <= request.data; });
  std::ranges::stable_sort(entries, {}, &FileEntry::name);
  entries.erase(std::ranges::unique(entries, {}, &FileEntry::name).begin(), entries.end());
  if (entries.size() > PageSize(request)) {
    entries.resize(PageSize(request));
    reply.more = true;
  }
}

std::string Encode(const FileRequest& request) {
  std::string bytes;
  ByteWriter writer(bytes);
  writer.Put(static_cast<uint8_t>(request.op));
  writer.Put(request.handle);
  writer.PutSized(request.path.text());
  writer.PutSized(request.new_path.text());
  writer.Put(request.flags);
  writer.Put(request.offset);
  writer.Put(request.size);
  PutTime(writer, request.accessed);
  PutTime(writer, request.modified);
  writer.PutSized(request.data);
  return bytes;
}

Result<FileRequest> DecodeFileRequest(std::string_view bytes) {
  ByteReader reader(bytes);
  FileRequest request;
  request.op = static_cast<FileOp>(reader.Get<uint8_t>());
  request.handle = reader.Get<uint64_t>();
  STOCKADE_TRY(request.path, GetPath(reader));
  STOCKADE_TRY(request.new_path, GetPath(reader));
  request.flags = reader.Get<uint32_t>();
  request.offset = reader.Get<uint64_t>();
  request.size = reader.Get<uint64_t>();
  request.accessed = GetTime(reader);
  request.modified = GetTime(reader);
  STOCKADE_TRY(request.data, GetData(reader));

  if (request.op > FileOp::kReadLink) return Malformed("unknown operation");
  if (request.HasAny(~kAllFlags)) return Malformed("unknown flag");
  const uint64_t max_size = request.op == FileOp::kRead ? kMaxFileData : kMaxFileSize;
  if (request.offset > kMaxFileSize || request.size > max_size) {
    return Malformed("offset or size too large");
  }
  return request;
}

std::string Encode(const FileReply& reply) {
  std::string bytes;
  ByteWriter writer(bytes);
  writer.Put(static_cast<uint32_t>(reply.error));
  writer.Put(reply.handle);
  writer.Put(reply.offset);
  const FileStat& stat = reply.stat;
  writer.Put(static_cast<uint8_t>(stat.type));
  for (const uint64_t number : {stat.device, stat.inode, stat.links, stat.size, stat.accessed,
                                stat.modified, stat.changed}) {
    writer.Put(number);
  }
  writer.Put<uint8_t>(stat.executable);
  writer.Put<uint8_t>(stat.is_private);
  writer.Put(static_cast<uint32_t>(reply.entries.size()));
  for (const FileEntry& entry : reply.entries) {
    writer.PutSized(entry.name);
    writer.Put(static_cast<uint8_t>(entry.type));
    writer.Put(entry.inode);
  }
  writer.Put<uint8_t>(reply.more);
  writer.PutSized(reply.data);
  return bytes;
}

Result<FileReply> DecodeFileReply(std::string_view bytes) {
  ByteReader reader(bytes);
  FileReply reply;
  const auto error = reader.Get<uint32_t>();
  if (error > kMaxErrno) return Malformed("unknown error number");
  reply.error = static_cast<int>(error);
  reply.handle = reader.Get<uint64_t>();
  if (reply.handle > kMaxHandle) return Malformed("handle too large");
  reply.offset = reader.Get<uint64_t>();
  FileStat& stat = reply.stat;
  STOCKADE_TRY(stat.type, GetType(reader));
  for (uint64_t* number : {&stat.device, &stat.inode, &stat.links, &stat.size, &stat.accessed,
                           &stat.modified, &stat.changed}) {
    *number = reader.Get<uint64_t>();
  }
  stat.executable = reader.Get<uint8_t>() != 0;
  stat.is_private = reader.Get<uint8_t>() != 0;
  STOCKADE_TRY(reply.entries, GetEntries(reader));
  reply.more = reader.Get<uint8_t>() != 0;
  if (reply.more && reply.entries.empty()) return Malformed("a listing that makes no progress");
  STOCKADE_TRY(reply.data, GetData(reader));
  return reply;
}

}  // namespace stockade
