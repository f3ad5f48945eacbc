#include "vm/erofs.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <string_view>

#include "base/fd.h"
#include "jail/kernel_files.h"

// The layout is that of fs/erofs/erofs_fs.h in Linux, for a little-endian host.
namespace stockade::vm {
namespace {

constexpr uint64_t kBlock = 4096;
constexpr off_t kSuperblockOffset = 1024;

struct Superblock {
  uint32_t magic = 0xE0F5E1E2;
  uint32_t checksum = 0;
  uint32_t features = 0;
  uint8_t block_bits = 12;
  uint8_t extra_slots = 0;
  uint16_t root = 0;
  uint64_t inodes = 0;
  uint64_t build_time = 0;
  uint32_t build_nanoseconds = 0;
  uint32_t blocks = 0;
  uint32_t inode_block = 0;
  uint32_t attribute_block = 0;
};

struct Inode {
  uint16_t format = 1;  // The extended form, with its data in consecutive blocks.
  uint16_t attribute_count = 0;
  uint16_t mode = 0;
  uint16_t reserved = 0;
  uint64_t size = 0;
  uint32_t block = 0;
  uint32_t number = 0;
  uint32_t user = 0;
  uint32_t group = 0;
  uint64_t seconds = 0;
  uint32_t nanoseconds = 0;
  uint32_t links = 1;
  uint64_t unused = 0;
  uint64_t also_unused = 0;
};
static_assert(sizeof(Inode) == 64);

struct [[gnu::packed]] FolderEntry {
  uint64_t place;
  uint16_t name_offset;
  uint8_t type;
  uint8_t reserved;
};

struct Name {
  std::string_view text;
  size_t index;
  mode_t mode;
};

// An inode is named by its offset in the table, in units of 32 bytes.
uint64_t PlaceOf(size_t index) { return index * sizeof(Inode) / 32; }

uint8_t TypeOf(mode_t mode) { return S_ISDIR(mode) ? 2 : (S_ISLNK(mode) ? 7 : 1); }

template <typename T>
std::string_view BytesOf(const T* values, size_t count = 1) {
  return {reinterpret_cast<const char*>(values), count * sizeof(T)};
}

// Each block has its entries, and then their names. The kernel searches them by halving.
std::string FolderBytes(std::vector<Name> names) {
  std::ranges::sort(names, {}, &Name::text);
  std::string bytes;
  for (size_t first = 0, end = 0; first < names.size(); first = end) {
    for (size_t used = 0; end < names.size(); ++end) {
      used += sizeof(FolderEntry) + names[end].text.size();
      if (used > kBlock) break;
    }
    bytes.resize((bytes.size() + kBlock - 1) / kBlock * kBlock);
    std::string texts;
    for (size_t i = first; i < end; ++i) {
      const size_t offset = ((end - first) * sizeof(FolderEntry)) + texts.size();
      const FolderEntry entry{PlaceOf(names[i].index), static_cast<uint16_t>(offset),
                              TypeOf(names[i].mode), 0};
      bytes += BytesOf(&entry);
      texts += names[i].text;
    }
    bytes += texts;
  }
  return bytes;
}

class Writer {
 public:
  Writer(int file, int stop) : file_(file), stop_(stop) {}

  Status Write(const Node& root) {
    constexpr size_t kRoot = 1;  // To programs, an inode number of 0 means none.
    inodes_.resize(kRoot + 1);
    STOCKADE_CHECK(Add(root, kRoot, kRoot));
    Superblock superblock{.root = static_cast<uint16_t>(PlaceOf(kRoot)), .inodes = inodes_.size()};
    STOCKADE_TRY(superblock.inode_block, Append(BytesOf(inodes_.data(), inodes_.size())));
    superblock.blocks = blocks_;
    if (pwrite(file_, &superblock, sizeof superblock, kSuperblockOffset) != sizeof superblock ||
        ftruncate(file_, static_cast<off_t>(blocks_ * kBlock)) != 0) {
      return CannotWrite();
    }
    return {};
  }

 private:
  static Failure CannotWrite() {
    Failure failure = jail::Cannot("write a disk for the VM");
    failure.message += ". Make room in the cache, or set XDG_CACHE_HOME to a larger one";
    return failure;
  }

  Status Add(const Node& node, size_t index, size_t parent) {
    pollfd stop{.fd = stop_, .events = POLLIN};
    if (poll(&stop, 1, 0) > 0) return Failure{ErrorCode::kClosed, "it was stopped"};
    Inode inode{.mode = static_cast<uint16_t>(node.mode),
                .size = node.size,
                .number = static_cast<uint32_t>(index),
                .seconds = static_cast<uint64_t>(node.changed.tv_sec),
                .nanoseconds = static_cast<uint32_t>(node.changed.tv_nsec)};
    if (S_ISDIR(node.mode)) {
      STOCKADE_CHECK(AddFolder(node, index, parent, inode));
    } else if (S_ISLNK(node.mode)) {
      STOCKADE_TRY(inode.block, Append(node.source));
    } else if (node.size > 0) {
      STOCKADE_CHECK(AddFile(node, inode));
    }
    inodes_[index] = inode;
    return {};
  }

  Status AddFolder(const Node& node, size_t index, size_t parent, Inode& inode) {
    std::vector<Name> names = {{".", index, S_IFDIR}, {"..", parent, S_IFDIR}};
    size_t next = inodes_.size();
    inodes_.resize(next + node.children.size());
    inode.links = 2;
    for (const Node& child : node.children) {
      names.push_back({child.name, next, child.mode});
      if (S_ISDIR(child.mode)) ++inode.links;
      STOCKADE_CHECK(Add(child, next++, index));
    }
    const std::string bytes = FolderBytes(std::move(names));
    inode.size = bytes.size();
    STOCKADE_TRY(inode.block, Append(bytes));
    return {};
  }

  Status AddFile(const Node& node, Inode& inode) {
    if (const auto known = written_.find(node.id); known != written_.end()) {
      std::tie(inode.block, inode.size) = known->second;
      return {};
    }
    const Fd source(open(node.source.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (!source.valid() && errno != ENOENT && errno != EACCES && errno != ELOOP) {
      return jail::Cannot("read " + node.source);
    }
    // What has been replaced since the scan has not been judged.
    if (struct stat status{};
        fstat(source.get(), &status) != 0 || FileId(status.st_dev, status.st_ino) != node.id) {
      inode.mode = S_IFREG;
      inode.size = 0;
      return {};
    }
    STOCKADE_TRY(inode.block, Reserve(node.size));
    for (inode.size = 0; inode.size < node.size;) {
      const size_t rest = node.size - inode.size;
      ssize_t size = copy_file_range(source.get(), nullptr, file_, nullptr, rest, 0);
      if (size < 0) size = sendfile(file_, source.get(), nullptr, rest);
      if (size < 0) return CannotWrite();
      if (size == 0) break;
      inode.size += static_cast<uint64_t>(size);
    }
    written_[node.id] = {inode.block, inode.size};
    return {};
  }

  // Gives the first of the blocks, and moves there.
  Result<uint32_t> Reserve(uint64_t size) {
    if (lseek(file_, static_cast<off_t>(blocks_ * kBlock), SEEK_SET) < 0) return CannotWrite();
    return std::exchange(blocks_, blocks_ + ((size + kBlock - 1) / kBlock));
  }

  Result<uint32_t> Append(std::string_view bytes) {
    STOCKADE_TRY(const uint32_t block, Reserve(bytes.size()));
    if (!WriteAll(file_, bytes).ok()) return CannotWrite();
    return block;
  }

  int file_;
  int stop_;
  uint32_t blocks_ = 1;
  std::vector<Inode> inodes_;
  std::map<FileId, std::pair<uint32_t, uint64_t>> written_;  // Hard links share their blocks.
};

}  // namespace

Status WriteErofs(int file, const Node& root, int stop) { return Writer(file, stop).Write(root); }

}  // namespace stockade::vm
