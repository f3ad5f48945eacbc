// Host system calls in the terms of the file protocol. Nothing here decides what is allowed.
#ifndef STOCKADE_SANDBOX_HOST_MOUNTS_IO_H_
#define STOCKADE_SANDBOX_HOST_MOUNTS_IO_H_

#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstddef>

#include "sandbox/host_mounts_paths.h"
#include "wire/file_protocol.h"

namespace stockade::host_io {

// Each page of a listing reads the whole folder. A larger one gets EOVERFLOW.
inline constexpr size_t kMaxFolderEntries = 1'000'000;

inline int ErrnoOf(int result) { return result == 0 ? 0 : errno; }

FileStat ToFileStat(const struct stat& status);
std::array<timespec, 2> ToTimes(const FileRequest& request);

FileReply List(const HostPlace& place, const FileRequest& request);
FileReply Read(int fd, const FileRequest& request);
// `size` is the file's, for a request that appends.
FileReply Write(int fd, uint64_t size, const FileRequest& request);

// If the supervisor is root, gives what it has just made to the owner of the place's folder.
void GiveToFolderOwner(int fd, const HostPlace& place);

// Whether the process has used three quarters of its descriptors. `open_fd` is any one of them.
bool DescriptorsAreScarce(int open_fd);

}  // namespace stockade::host_io

#endif  // STOCKADE_SANDBOX_HOST_MOUNTS_IO_H_
