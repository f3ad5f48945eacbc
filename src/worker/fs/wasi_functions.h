// The functions of WASI preview 1, with its parameters in its order. Each returns Linux's errno, or
// 0. The parameters' C++ types give the WebAssembly signature.
#ifndef STOCKADE_WORKER_FS_WASI_FUNCTIONS_H_
#define STOCKADE_WORKER_FS_WASI_FUNCTIONS_H_

#include <cstdint>

#include "worker/fs/wasi_call.h"

namespace stockade::wasi {

using Address = uint32_t;

// wasi_streams.cc
int FdRead(const Call& call, uint32_t fd, Address vectors, uint32_t count, Address done);
int FdWrite(const Call& call, uint32_t fd, Address vectors, uint32_t count, Address done);
int FdPread(const Call& call, uint32_t fd, Address vectors, uint32_t count, uint64_t offset,
            Address done);
int FdPwrite(const Call& call, uint32_t fd, Address vectors, uint32_t count, uint64_t offset,
             Address done);
int FdSeek(const Call& call, uint32_t fd, int64_t distance, uint32_t whence, Address offset);
int FdTell(const Call& call, uint32_t fd, Address offset);

// wasi_descriptors.cc
int FdAdvise(const Call& call, uint32_t fd, uint64_t offset, uint64_t size, uint32_t advice);
int FdAllocate(const Call& call, uint32_t fd, uint64_t offset, uint64_t size);
int FdClose(const Call& call, uint32_t fd);
int FdFdstatGet(const Call& call, uint32_t fd, Address result);
int FdFdstatSetFlags(const Call& call, uint32_t fd, uint32_t flags);
int FdFilestatGet(const Call& call, uint32_t fd, Address result);
int FdFilestatSetSize(const Call& call, uint32_t fd, uint64_t size);
int FdFilestatSetTimes(const Call& call, uint32_t fd, uint64_t accessed, uint64_t modified,
                       uint32_t flags);
int FdPrestatGet(const Call& call, uint32_t fd, Address result);
int FdPrestatDirName(const Call& call, uint32_t fd, Address name, uint32_t size);
int FdReaddir(const Call& call, uint32_t fd, Address buffer, uint32_t size, uint64_t cookie,
              Address done);
int FdRenumber(const Call& call, uint32_t from, uint32_t to);
int FdSync(const Call& call, uint32_t fd);

// wasi_paths.cc
int PathCreateDirectory(const Call& call, uint32_t fd, Address path, uint32_t size);
int PathFilestatGet(const Call& call, uint32_t fd, uint32_t lookup, Address path, uint32_t size,
                    Address result);
int PathFilestatSetTimes(const Call& call, uint32_t fd, uint32_t lookup, Address path,
                         uint32_t size, uint64_t accessed, uint64_t modified, uint32_t flags);
int PathOpen(const Call& call, uint32_t fd, uint32_t lookup, Address path, uint32_t size,
             uint32_t open_flags, uint64_t rights, uint64_t inherited_rights, uint32_t flags,
             Address result);
int PathReadlink(const Call& call, uint32_t fd, Address path, uint32_t size, Address buffer,
                 uint32_t buffer_size, Address done);
int PathRemoveDirectory(const Call& call, uint32_t fd, Address path, uint32_t size);
int PathRename(const Call& call, uint32_t fd, Address path, uint32_t size, uint32_t new_fd,
               Address new_path, uint32_t new_size);
int PathUnlinkFile(const Call& call, uint32_t fd, Address path, uint32_t size);

// wasi_system.cc
int ClockResGet(const Call& call, uint32_t clock, Address result);
int ClockTimeGet(const Call& call, uint32_t clock, uint64_t precision, Address result);
int EmptyListSizesGet(const Call& call, Address count, Address size);
int PollOneoff(const Call& call, Address subscriptions, Address events, uint32_t count,
               Address done);
int RandomGet(const Call& call, Address buffer, uint32_t size);

}  // namespace stockade::wasi

#endif  // STOCKADE_WORKER_FS_WASI_FUNCTIONS_H_
