// Reads a tarball, plain or compressed with gzip, zstd or xz. The only code that uses libarchive,
// which parses here and never touches the disk.
#ifndef STOCKADE_IMAGE_TAR_READER_H_
#define STOCKADE_IMAGE_TAR_READER_H_

#include <cstdint>
#include <ctime>
#include <functional>
#include <string>

#include "base/result.h"

namespace stockade::image {

// What one image, with all its layers, may unpack to.
inline constexpr uint64_t kMaxBytes = uint64_t{64} << 30U;

// Asked between pieces of work. A failure ends the work.
using Proceed = std::function<Status()>;

struct TarEntry {
  enum class Kind : uint8_t { kFolder, kFile, kLink, kHardLink, kSpecial };

  Kind kind{};
  std::string name;    // Both as the archive has them,
  std::string target;  // and so not to be trusted.
  bool executable = false;
  uint64_t size = 0;
  timespec modified{};
  // Writes a file's content, which is no longer than `size`.
  std::function<Status(int file)> copy_to;
};

// Each as "sha256:…".
struct TarDigests {
  std::string packed;
  std::string plain;
};

// Reads `file` to its end. A fault of the archive is kInvalid.
Result<TarDigests> ReadTar(int file, const std::function<Status(const TarEntry&)>& on_entry,
                           const Proceed& proceed);

}  // namespace stockade::image

#endif  // STOCKADE_IMAGE_TAR_READER_H_
