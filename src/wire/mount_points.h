// Where file systems are attached in a sandbox. Both ends of the channel need the same answers.
#ifndef STOCKADE_WIRE_MOUNT_POINTS_H_
#define STOCKADE_WIRE_MOUNT_POINTS_H_

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "base/guest_path.h"
#include "wire/file_protocol.h"

namespace stockade {

inline constexpr std::string_view kWorkspaceFolder = "/workspace";
inline constexpr std::string_view kTemporaryFolder = "/tmp";

// Whether `path` is within one of those two.
bool IsScratch(const GuestPath& path);

struct MountPoint {
  GuestPath path;
  bool is_file = false;
};

// The index of the innermost point that `path` is within.
std::optional<size_t> FindMountPoint(std::span<const MountPoint> points, const GuestPath& path);

// Whether `path` is a point, or a folder above one.
bool LeadsToMountPoint(std::span<const MountPoint> points, const GuestPath& path);

// Completes the reply to a request that only looks (kOpen, kStat, kList, kReadLink): a folder above
// a point exists even if nothing else provides it, and lists the next name on the way there.
FileReply ShowMountPoints(std::span<const MountPoint> points, const FileRequest& request,
                          FileReply reply);

// The status of a file or folder that never changes, and that nothing but its path identifies.
FileStat FixedStat(std::string_view path, FileType type);

// The reply to such a request, other than kList, about something that exists. It has no handle.
FileReply LookAt(const FileStat& stat, const FileRequest& request);

}  // namespace stockade

#endif  // STOCKADE_WIRE_MOUNT_POINTS_H_
