#include "worker/fs/memory_fs.h"

#include <algorithm>
#include <cerrno>
#include <chrono>

#include "base/text.h"

namespace stockade {
namespace {

constexpr uint64_t kMemoryDevice = (uint64_t{1} << 62) + 1;

uint64_t Now() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

void MarkModified(FileStat& stat) { stat.modified = stat.changed = Now(); }

}  // namespace

MemoryFs::MemoryFs(uint64_t quota) : quota_(std::min(quota, kMaxFileSize)) {
  NewNode(FileType::kDirectory);
}

void MemoryFs::Provide(const GuestPath& folder) {
  Node* above = &nodes_.at(kRoot);
  for (const std::string_view name : folder.Names()) {
    if (const auto found = above->children.find(name); found != above->children.end()) {
      above = &nodes_.at(found->second);
      continue;
    }
    // Charged and granted alike, so that removing or renaming it needs no special case.
    quota_ += kEntryCost + name.size();
    above = Create(*above, name, FileType::kDirectory);
    above->arrived = false;
  }
  changed_.clear();
}

FileReply MemoryFs::Handle(const FileRequest& request) {
  if (request.UsesHandle()) return HandleOpenFile(request);
  // Results and the owner's listings are text, and could not name such a file.
  if (request.Changes() && !(IsUtf8(request.path.text()) && IsUtf8(request.new_path.text()))) {
    return FileError(EILSEQ);
  }
  if (request.op == FileOp::kRename) return FileError(Rename(request));

  const Place place = Find(request.path);
  if (place.error != 0) return FileError(place.error);
  if (request.op == FileOp::kOpen) return Open(place, request);
  if (request.op == FileOp::kMkdir) {
    if (place.node != nullptr) return FileError(EEXIST);
    return FileError(Create(*place.folder, request.path.Name(), FileType::kDirectory) ? 0 : ENOSPC);
  }

  if (place.node == nullptr) return FileError(ENOENT);
  switch (request.op) {
    case FileOp::kStat:
      return {.stat = StatOf(*place.node)};
    case FileOp::kSetTimes:
      SetTimes(*place.node, request);
      return {};
    case FileOp::kList:
      return List(*place.node, request);
    case FileOp::kUnlink:
    case FileOp::kRmdir:
      return FileError(Remove(*place.node, request.path, request.op == FileOp::kRmdir));
    default:
      return FileError(EINVAL);
  }
}

MemoryFs::Place MemoryFs::Find(const GuestPath& path) {
  Place place{.node = &nodes_.at(kRoot)};
  for (const std::string_view name : path.Names()) {
    if (place.node == nullptr) return {.error = ENOENT};
    if (!place.node->is_folder()) return {.error = ENOTDIR};
    place.folder = place.node;
    const auto found = place.folder->children.find(name);
    place.node = found == place.folder->children.end() ? nullptr : &nodes_.at(found->second);
  }
  return place;
}

FileStat MemoryFs::StatOf(const Node& node) {
  FileStat stat = node.stat;
  stat.size = node.content.size();
  stat.links = node.parent != kNoInode || node.is_folder() ? 1 : 0;
  return stat;
}

FileReply MemoryFs::HandleOpenFile(const FileRequest& request) {
  const auto found = open_files_.find(request.handle);
  if (found == open_files_.end()) return FileError(EBADF);
  const OpenFile file = found->second;
  Node& node = nodes_.at(file.inode);
  switch (request.op) {
    case FileOp::kRead:
      if (!file.readable) return FileError(EBADF);
      return {.data = node.content.Read(request.offset, std::min(request.size, kMaxFileData))};
    case FileOp::kWrite:
      return file.writable ? Write(node, request) : FileError(EBADF);
    case FileOp::kTruncate:
      return FileError(file.writable ? Resize(node, request.size) : EINVAL);
    case FileOp::kSetTimes:
      SetTimes(node, request);
      return {};
    case FileOp::kClose:
      open_files_.erase(found);
      --node.handles;
      FreeIfUnused(node);
      return {};
    default:
      return {.stat = StatOf(node)};
  }
}

FileReply MemoryFs::Open(const Place& place, const FileRequest& request) {
  Node* node = place.node;
  if (node != nullptr) {
    if (request.HasAll(FileRequest::kCreate | FileRequest::kExclusive)) return FileError(EEXIST);
    if (node->is_folder()) {
      return request.Changes() ? FileError(EISDIR) : FileReply{.stat = StatOf(*node)};
    }
  } else if (!request.HasAny(FileRequest::kCreate)) {
    return FileError(ENOENT);
  }
  if (request.HasAny(FileRequest::kDirectory)) return FileError(ENOTDIR);
  if (open_files_.size() >= kMaxHandles) return FileError(ENFILE);

  if (node == nullptr) {
    node = Create(*place.folder, request.path.Name(), FileType::kFile);
    if (node == nullptr) return FileError(ENOSPC);
  } else if (request.HasAny(FileRequest::kTruncate)) {
    Resize(*node, 0);
  }
  if (request.HasAny(FileRequest::kExecutable)) node->stat.executable = true;
  ++node->handles;
  open_files_[next_handle_] = {node->stat.inode, request.HasAny(FileRequest::kRead),
                               request.HasAny(FileRequest::kWrite)};
  return {.handle = next_handle_++, .stat = StatOf(*node)};
}

FileReply MemoryFs::Write(Node& node, const FileRequest& request) {
  const uint64_t size = node.content.size();
  const uint64_t offset = request.HasAny(FileRequest::kAppend) ? size : request.offset;
  if (offset > kMaxFileSize) return FileError(EFBIG);
  const uint64_t end = offset + request.data.size();
  if (request.data.empty()) return {.offset = end};
  if (const int error = Resize(node, std::max(size, end))) return FileError(error);
  node.content.Write(offset, request.data);
  return {.offset = end};
}

// Holes are charged in full, so a write inside a file never fails.
int MemoryFs::Resize(Node& node, uint64_t size) {
  const uint64_t old_size = node.content.size();
  if (size > old_size && !Fits(size - old_size)) return ENOSPC;
  used_ = used_ - old_size + size;
  node.content.Resize(size);
  MarkModified(node.stat);
  changed_.insert(node.stat.inode);
  return 0;
}

FileReply MemoryFs::List(const Node& node, const FileRequest& request) const {
  if (!node.is_folder()) return FileError(ENOTDIR);
  FileReply reply;
  auto child = node.children.upper_bound(request.data);
  for (; child != node.children.end() && reply.entries.size() < PageSize(request); ++child) {
    reply.entries.push_back({child->first, nodes_.at(child->second).stat.type, child->second});
  }
  reply.more = child != node.children.end();
  return reply;
}

int MemoryFs::Remove(Node& node, const GuestPath& path, bool as_folder) {
  if (node.is_folder() != as_folder) return as_folder ? ENOTDIR : EISDIR;
  if (node.stat.inode == kRoot) return EBUSY;
  if (!node.children.empty()) return ENOTEMPTY;
  Detach(node, path);
  FreeIfUnused(node);
  return 0;
}

int MemoryFs::Rename(const FileRequest& request) {
  const Place from = Find(request.path);
  if (from.error != 0) return from.error;
  const Place to = Find(request.new_path);
  if (to.error != 0) return to.error;
  if (from.node == nullptr) return ENOENT;
  if (from.node == to.node) return 0;
  if (request.path.Contains(request.new_path)) return EINVAL;
  if (request.new_path.Contains(request.path)) return ENOTEMPTY;

  const std::string_view name = request.new_path.Name();
  if (to.node != nullptr) {
    if (const int error = Remove(*to.node, request.new_path, from.node->is_folder())) return error;
  } else if (name.size() > from.node->name.size() && !Fits(name.size() - from.node->name.size())) {
    return ENOSPC;
  }
  Detach(*from.node, request.path);
  Attach(*from.node, *to.folder, name);
  return 0;
}

void MemoryFs::SetTimes(Node& node, const FileRequest& request) {
  node.stat.accessed = request.accessed.value_or(node.stat.accessed);
  node.stat.modified = request.modified.value_or(node.stat.modified);
  node.stat.changed = Now();
}

MemoryFs::Node& MemoryFs::NewNode(FileType type) {
  const Inode inode = next_inode_++;
  const uint64_t now = Now();
  Node& node = nodes_[inode];
  node.stat = {.type = type,
               .device = kMemoryDevice,
               .inode = inode,
               .accessed = now,
               .modified = now,
               .changed = now};
  return node;
}

MemoryFs::Node* MemoryFs::Create(Node& folder, std::string_view name, FileType type) {
  if (!Fits(kEntryCost + name.size())) return nullptr;
  used_ += kEntryCost;
  Node& node = NewNode(type);
  Attach(node, folder, name);
  return &node;
}

void MemoryFs::Attach(Node& node, Node& folder, std::string_view name) {
  used_ += name.size();
  node.name = name;
  node.parent = folder.stat.inode;
  node.arrived = true;
  changed_.insert(node.stat.inode);
  folder.children.emplace(name, node.stat.inode);
  MarkModified(folder.stat);
}

void MemoryFs::Detach(Node& node, const GuestPath& path) {
  if (!node.arrived) NoteRemoved(path);
  Node& folder = nodes_.at(node.parent);
  folder.children.erase(node.name);
  MarkModified(folder.stat);
  used_ -= node.name.size();
  node.name = std::string();
  node.parent = kNoInode;
}

void MemoryFs::FreeIfUnused(Node& node) {
  if (node.parent != kNoInode || node.handles > 0) return;
  const Inode inode = node.stat.inode;
  used_ -= kEntryCost + node.content.size();
  changed_.erase(inode);
  nodes_.erase(inode);
}

}  // namespace stockade
