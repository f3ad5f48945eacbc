#include "wire/mount_points.h"

#include <algorithm>
#include <cerrno>
#include <functional>
#include <string>
#include <vector>

namespace stockade {
namespace {

constexpr uint64_t kFixedDevice = uint64_t{1} << 62;
// The start of 2020. Zip archives refuse files from before 1980.
constexpr uint64_t kFixedTime = 1'577'836'800'000'000'000;

// The names that lead from `folder` towards the points beneath it.
std::vector<FileEntry> EntriesTowards(std::span<const MountPoint> points, const GuestPath& folder) {
  std::vector<FileEntry> entries;
  for (const MountPoint& point : points) {
    if (point.path == folder || !folder.Contains(point.path)) continue;
    const std::string_view rest = point.path.RelativeTo(folder);
    const std::string_view name = rest.substr(0, rest.find('/'));
    const FileType type = point.is_file && name == rest ? FileType::kFile : FileType::kDirectory;
    const std::string_view path(point.path.text().data(), name.data() + name.size());
    entries.push_back({std::string(name), type, FixedStat(path, type).inode});
  }
  return entries;
}

}  // namespace

bool IsScratch(const GuestPath& path) {
  return path.IsWithin(kWorkspaceFolder) || path.IsWithin(kTemporaryFolder);
}

std::optional<size_t> FindMountPoint(std::span<const MountPoint> points, const GuestPath& path) {
  std::optional<size_t> found;
  for (size_t i = 0; i < points.size(); ++i) {
    if (!points[i].path.Contains(path)) continue;
    if (!found || points[*found].path.Contains(points[i].path)) found = i;
  }
  return found;
}

bool LeadsToMountPoint(std::span<const MountPoint> points, const GuestPath& path) {
  return std::ranges::any_of(
      points, [&path](const MountPoint& point) { return path.Contains(point.path); });
}

FileReply ShowMountPoints(std::span<const MountPoint> points, const FileRequest& request,
                          FileReply reply) {
  const bool missing = reply.error == ENOENT;
  if (!missing && (request.op != FileOp::kList || reply.error != 0)) return reply;
  const std::vector<FileEntry> entries = EntriesTowards(points, request.path);
  if (entries.empty()) return reply;
  if (request.op != FileOp::kList) {
    return LookAt(FixedStat(request.path.text(), FileType::kDirectory), request);
  }
  // The points come first, because they hide what has the same name.
  reply.entries.insert(reply.entries.begin(), entries.begin(), entries.end());
  reply.error = 0;
  CutToPage(request, reply);
  return reply;
}

FileStat FixedStat(std::string_view path, FileType type) {
  return {.type = type,
          .device = kFixedDevice,
          .inode = std::hash<std::string_view>()(path) | 1,
          .accessed = kFixedTime,
          .modified = kFixedTime,
          .changed = kFixedTime};
}

FileReply LookAt(const FileStat& stat, const FileRequest& request) {
  if (request.op == FileOp::kReadLink) return FileError(EINVAL);
  if (request.HasAny(FileRequest::kDirectory) && stat.type != FileType::kDirectory) {
    return FileError(ENOTDIR);
  }
  return {.stat = stat};
}

}  // namespace stockade
