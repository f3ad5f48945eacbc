#include "image/tar_reader.h"

#include <archive.h>
#include <archive_entry.h>
#include <unistd.h>

#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fd.h"
#include "base/text.h"
#include "base/units.h"
#include "gate/sha256.h"

namespace stockade::image {
namespace {

constexpr size_t kBlockSize = size_t{256} << 10U;

using Archive = std::unique_ptr<archive, decltype(&archive_read_free)>;

Failure Damaged(const Archive& reader) {
  const char* reason = archive_error_string(reader.get());
  return {ErrorCode::kInvalid,
          Concat("it is no tarball (plain, gzip, zstd or xz), or is damaged or incomplete (",
                 reason != nullptr ? reason : "it cannot be read", ')')};
}

// Bytes on their way to libarchive, which are counted and hashed as they pass.
class Feed {
 public:
  using Source = std::function<Result<size_t>(std::vector<char>&)>;

  Feed(Source source, const Proceed& proceed) : source_(std::move(source)), proceed_(proceed) {}

  bool Open(const Archive& reader) {
    const auto read = [](archive*, void* self, const void** block) {
      *block = static_cast<Feed*>(self)->block_.data();
      return static_cast<Feed*>(self)->Next();
    };
    return archive_read_open(reader.get(), this, nullptr, read, nullptr) == ARCHIVE_OK;
  }

  // A digest also covers what follows the last entry.
  Result<std::string> Finish() {
    while (Next() > 0) {
    }
    if (failure_) return *failure_;
    return "sha256:" + hash_.Finish();
  }

  const std::optional<Failure>& failure() const { return failure_; }

 private:
  la_ssize_t Next() {
    if (failure_) return ARCHIVE_FATAL;
    const Result<size_t> size = Fill();
    if (size.ok()) return static_cast<la_ssize_t>(*size);
    failure_ = size.failure();
    return ARCHIVE_FATAL;
  }

  Result<size_t> Fill() {
    STOCKADE_CHECK(proceed_());
    STOCKADE_TRY(const size_t size, source_(block_));
    hash_.Add({block_.data(), size});
    total_ += size;
    if (total_ <= kMaxBytes) return size;
    return Failure{ErrorCode::kInvalid, Concat("it is larger than ", FormatSize({kMaxBytes}))};
  }

  Source source_;
  const Proceed& proceed_;
  std::vector<char> block_ = std::vector<char>(kBlockSize);
  Sha256Stream hash_;
  uint64_t total_ = 0;
  std::optional<Failure> failure_;
};

Status CopyContent(const Archive& tar, uint64_t size, int file) {
  const auto cannot_write = [] { return ErrnoFailure(ErrorCode::kInternal, "cannot write it"); };
  uint64_t end = 0;
  for (;;) {
    const void* block = nullptr;
    size_t count = 0;
    la_int64_t offset = 0;
    const int outcome = archive_read_data_block(tar.get(), &block, &count, &offset);
    if (outcome == ARCHIVE_EOF) break;
    const auto start = static_cast<uint64_t>(offset);
    if (outcome != ARCHIVE_OK || start > size || count > size - start) return Damaged(tar);
    // A sparse file keeps its holes.
    if ((start != end && lseek(file, offset, SEEK_SET) < 0) ||
        !WriteAll(file, {static_cast<const char*>(block), count}).ok()) {
      return cannot_write();
    }
    end = start + count;
  }
  if (end != size && ftruncate(file, static_cast<off_t>(size)) != 0) return cannot_write();
  return {};
}

TarEntry Describe(archive_entry* header) {
  const auto text = [](const char* given) { return std::string(given != nullptr ? given : ""); };
  TarEntry entry{.kind = TarEntry::Kind::kSpecial,
                 .name = text(archive_entry_pathname(header)),
                 .target = text(archive_entry_hardlink(header)),
                 .executable = (archive_entry_perm(header) & 0111) != 0,
                 .size = static_cast<uint64_t>(archive_entry_size(header)),
                 .modified = {.tv_sec = archive_entry_mtime(header)}};
  if (!entry.target.empty()) {
    entry.kind = TarEntry::Kind::kHardLink;
  } else if (archive_entry_filetype(header) == AE_IFDIR) {
    entry.kind = TarEntry::Kind::kFolder;
  } else if (archive_entry_filetype(header) == AE_IFREG) {
    entry.kind = TarEntry::Kind::kFile;
  } else if (archive_entry_filetype(header) == AE_IFLNK) {
    entry.kind = TarEntry::Kind::kLink;
    entry.target = text(archive_entry_symlink(header));
  }
  return entry;
}

// Gives the bytes of the tarball itself, which a digest covers too.
Status OpenUnpacking(const Archive& reader, Feed& packed) {
  // Anything but ARCHIVE_OK means that libarchive would start another program for it.
  for (const auto support : {archive_read_support_filter_gzip, archive_read_support_filter_xz,
                             archive_read_support_filter_zstd, archive_read_support_format_raw}) {
    if (support(reader.get()) != ARCHIVE_OK) return Damaged(reader);
  }
  archive_entry* whole = nullptr;
  if (packed.Open(reader) && archive_read_next_header(reader.get(), &whole) == ARCHIVE_OK)
    return {};
  return packed.failure().value_or(Damaged(reader));
}

Status ReadEntries(Feed& plain, const std::function<Status(const TarEntry&)>& on_entry) {
  const Archive tar(archive_read_new(), archive_read_free);
  if (archive_read_support_format_tar(tar.get()) != ARCHIVE_OK || !plain.Open(tar)) {
    return Damaged(tar);
  }
  for (;;) {
    archive_entry* header = nullptr;
    const int outcome = archive_read_next_header(tar.get(), &header);
    if (outcome == ARCHIVE_EOF) return {};
    // It warns of a name that the "C" locale cannot spell, and then gives its bytes as they are.
    if (outcome != ARCHIVE_OK && outcome != ARCHIVE_WARN) return Damaged(tar);
    TarEntry entry = Describe(header);
    entry.copy_to = [&](int file) { return CopyContent(tar, entry.size, file); };
    STOCKADE_CHECK(on_entry(entry));
  }
}

}  // namespace

Result<TarDigests> ReadTar(int file, const std::function<Status(const TarEntry&)>& on_entry,
                           const Proceed& proceed) {
  Feed packed(
      [file](std::vector<char>& block) -> Result<size_t> {
        const ssize_t size = TEMP_FAILURE_RETRY(read(file, block.data(), block.size()));
        if (size < 0) return ErrnoFailure(ErrorCode::kInternal, "cannot read it");
        return static_cast<size_t>(size);
      },
      proceed);
  const Archive unpacking(archive_read_new(), archive_read_free);
  STOCKADE_CHECK(OpenUnpacking(unpacking, packed));
  Feed plain(
      [&](std::vector<char>& block) -> Result<size_t> {
        const la_ssize_t size = archive_read_data(unpacking.get(), block.data(), block.size());
        if (size < 0) return packed.failure().value_or(Damaged(unpacking));
        return static_cast<size_t>(size);
      },
      proceed);
  if (const Status read = ReadEntries(plain, on_entry); !read.ok()) {
    return plain.failure().value_or(read.failure());
  }
  TarDigests digests;
  STOCKADE_TRY(digests.plain, plain.Finish());
  STOCKADE_TRY(digests.packed, packed.Finish());
  return digests;
}

}  // namespace stockade::image
