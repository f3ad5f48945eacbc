// A tree of files and folders in memory, under one quota. It has no links and no permissions.
#ifndef STOCKADE_WORKER_FS_MEMORY_FS_H_
#define STOCKADE_WORKER_FS_MEMORY_FS_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "base/guest_path.h"
#include "wire/file_protocol.h"
#include "worker/fs/file_changes.h"
#include "worker/fs/file_content.h"

namespace stockade {

// For one thread at a time. A copy is independent, and shares file data until it is written.
class MemoryFs final : public FileSystem {
 public:
  // What a file or folder costs beside its name and its data: about the memory that it takes.
  static constexpr uint64_t kEntryCost = 512;
  static constexpr size_t kMaxHandles = 4096;

  explicit MemoryFs(uint64_t quota);

  // Makes a folder and those above it, free of charge and unreported. Comes before any request.
  void Provide(const GuestPath& folder);

  FileReply Handle(const FileRequest& request) override;

  // What changed since the last call.
  FileChanges TakeChanges();
  uint64_t space_left() const { return quota_ - used_; }

 private:
  // Nodes refer to each other by number. So the tree copies plainly, and is destroyed without
  // recursion, however deep renaming has made it.
  using Inode = uint64_t;
  static constexpr Inode kNoInode = 0;
  static constexpr Inode kRoot = 1;

  struct Node {
    FileStat stat;
    Inode parent = kNoInode;  // None for the root, and for a removed file that is still open.
    std::string name;
    std::map<std::string, Inode, std::less<>> children;
    FileContent content;
    size_t handles = 0;
    bool arrived = false;  // It was made or moved here since the last TakeChanges.

    bool is_folder() const { return stat.type == FileType::kDirectory; }
  };

  struct OpenFile {
    Inode inode = kNoInode;
    bool readable = false;
    bool writable = false;
  };

  // Where a path leads. With no `error` the folder exists, but the node may not.
  struct Place {
    int error = 0;
    Node* folder = nullptr;
    Node* node = nullptr;
  };

  Place Find(const GuestPath& path);
  static FileStat StatOf(const Node& node);

  FileReply HandleOpenFile(const FileRequest& request);
  FileReply Open(const Place& place, const FileRequest& request);
  FileReply Write(Node& node, const FileRequest& request);
  FileReply List(const Node& node, const FileRequest& request) const;
  int Resize(Node& node, uint64_t size);
  int Remove(Node& node, const GuestPath& path, bool as_folder);
  int Rename(const FileRequest& request);
  static void SetTimes(Node& node, const FileRequest& request);

  bool Fits(uint64_t more) const { return more <= space_left(); }
  Node& NewNode(FileType type);
  Node* Create(Node& folder, std::string_view name, FileType type);
  void Attach(Node& node, Node& folder, std::string_view name);
  void Detach(Node& node, const GuestPath& path);
  void FreeIfUnused(Node& node);

  // In memory_fs_changes.cc.
  void NoteRemoved(const GuestPath& path);
  std::optional<std::string> PathOf(const Node& node) const;

  uint64_t quota_;
  uint64_t used_ = 0;
  std::map<Inode, Node> nodes_;
  std::map<uint64_t, OpenFile> open_files_;
  Inode next_inode_ = kRoot;
  uint64_t next_handle_ = 1;

  std::set<Inode> changed_;
  std::set<GuestPath> removed_;
  size_t removed_bytes_ = 0;
  bool removed_truncated_ = false;
};

}  // namespace stockade

#endif  // STOCKADE_WORKER_FS_MEMORY_FS_H_
