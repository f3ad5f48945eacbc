#include "vm/blank_disks.h"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <bit>
#include <cerrno>

#include "base/text.h"
#include "base/units.h"
#include "jail/kernel_files.h"
#include "vm/tools.h"

namespace stockade::vm {
namespace {

constexpr std::string_view kPattern = "pattern";
constexpr const char* kFeatures =
    "none,extent,flex_bg,uninit_bg,sparse_super2,filetype,dir_index,dir_nlink,"
    "ext_attr,large_file,huge_file,extra_isize";

// With ext4's own share, and in coarse steps, so that few patterns serve all sizes.
uint64_t SizeFor(uint64_t room) {
  const uint64_t least = room + (room / 8) + Mebibytes(8).bytes;
  const uint64_t step = std::bit_floor(least) / 8;
  return (least + step - 1) / step * step;
}

// It needs no journal, as it does not outlive a crash. As in the process tier's tmpfs, there can be
// a file for each page.
Status Format(const Store& store, const Entry& draft, uint64_t size) {
  STOCKADE_TRY(const Fd file, CreateFile(draft.Path(kPattern)));
  if (ftruncate(file.get(), static_cast<off_t>(size)) != 0) {
    return jail::Cannot(Concat("make a disk of ", FormatSize({size}), " for limits.disk"));
  }
  STOCKADE_CHECK(RunTool({"mke2fs", "-qF", "-b4096", "-i4096", "-I256", "-m0", "-O", kFeatures,
                          "-E", "lazy_itable_init=1,num_backup_sb=0", draft.Path(kPattern)},
                         "install the package e2fsprogs", store.context()));
  return {};
}

bool CopySparsely(int from, int to, uint64_t size) {
  if (ftruncate(to, static_cast<off_t>(size)) != 0) return false;
  for (off_t at = 0; (at = lseek(from, at, SEEK_DATA)) >= 0;) {
    const off_t end = lseek(from, at, SEEK_HOLE);
    if (end < 0 || lseek(to, at, SEEK_SET) < 0) return false;
    while (at < end) {
      if (sendfile(to, from, &at, static_cast<size_t>(end - at)) <= 0) return false;
    }
  }
  return errno == ENXIO;
}

}  // namespace

Status MakeBlankDisk(const Store& store, const Entry& place, std::string_view name, uint64_t room) {
  const uint64_t size = SizeFor(room);
  STOCKADE_TRY(
      const Entry pattern,
      store.Obtain({.kind = "blank disk",
                    .about = FormatSize({size}),
                    .key = Concat(size),
                    .make = [&](const Entry& draft) { return Format(store, draft, size); }}));
  const Fd from(open(pattern.Path(kPattern).c_str(), O_RDONLY | O_CLOEXEC));
  STOCKADE_TRY(const Fd file, CreateFile(place.Path(name)));
  if (!CopySparsely(from.get(), file.get(), size) ||
      pwrite(file.get(), name.data(), name.size(), 0) < 0) {
    return jail::Cannot("write " + place.Path(name));
  }
  return {};
}

Status MakeUnusedDisk(const Entry& place, std::string_view name) {
  STOCKADE_CHECK(CreateFile(place.Path(name), std::string(4096, '\0')));
  return {};
}

}  // namespace stockade::vm
