// Unpacks tarballs, which may be hostile, into one folder and nowhere else.
//
// Every change is made to a single name, in a folder that RootFolder has opened. What results is
// ours and readable by all, and holds only folders, files and links.
#ifndef STOCKADE_IMAGE_UNPACKER_H_
#define STOCKADE_IMAGE_UNPACKER_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_set>
#include <utility>

#include "base/fd.h"
#include "base/guest_path.h"
#include "base/result.h"
#include "image/root_folder.h"
#include "image/tar_reader.h"

namespace stockade::image {

class Unpacker {
 public:
  static constexpr uint64_t kMaxEntries = 2'000'000;
  static constexpr size_t kMaxDepth = 128;

  // Makes the folder, which nobody else may write meanwhile.
  static Result<Unpacker> Make(const std::string& folder, Proceed proceed);

  Result<TarDigests> AddTarball(int file);
  // The same, but whiteouts remove what earlier layers have left.
  Result<TarDigests> AddLayer(int file);

  const RootFolder& root() const { return root_; }
  uint64_t bytes() const { return bytes_; }

 private:
  // A name in an open folder. The path is free of links.
  struct Place {
    Fd folder;
    GuestPath path;
    std::string name;
  };

  Unpacker(RootFolder root, Proceed proceed)
      : root_(std::move(root)), proceed_(std::move(proceed)) {}

  Result<TarDigests> Add(int file, bool layer);
  Status Take(const TarEntry& entry, bool layer);
  Status Create(const Place& place, const TarEntry& entry);
  Status CreateFile(const Place& place, const TarEntry& entry);
  Status CreateHardLink(const Place& place, const TarEntry& entry);
  Status WhiteOut(const Place& place);
  Status Prune(int folder, const GuestPath& parent, const std::string& name);

  // Makes the folders on the way.
  Result<Place> Reach(const GuestPath& path);
  Result<Fd> MakeFolders(const GuestPath& path);
  Status Count();

  RootFolder root_;
  Proceed proceed_;
  uint64_t bytes_ = 0;
  uint64_t entries_ = 0;
  // Hashes of paths, since the paths themselves could fill our memory. A collision can only make
  // an image's own content wrong.
  std::unordered_set<size_t> in_this_layer_;
  std::unordered_set<size_t> dropped_;
};

}  // namespace stockade::image

#endif  // STOCKADE_IMAGE_UNPACKER_H_
