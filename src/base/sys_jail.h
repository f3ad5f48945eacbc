// The system calls of a jail that older C libraries do not wrap. As in sys.h: -1 with errno.
#ifndef STOCKADE_BASE_SYS_JAIL_H_
#define STOCKADE_BASE_SYS_JAIL_H_

#include <cstddef>
#include <cstdint>

namespace stockade::sys {

// Like fork, for a process with one thread. `cgroup` is a folder of cgroup v2 to start in.
int Clone(uint64_t flags);
int CloneInto(int cgroup, uint64_t flags);

int OpenProcess(int id);
// `process` is a pidfd, or a process's folder in /proc.
int SignalProcess(int process, int signal);

int FsOpen(const char* type);
int FsSet(int context, const char* key, const char* value);
int FsCreate(int context);
int FsMount(int context, uint64_t attributes);
// A detached copy of the mounts at and beneath a path. An empty path is `directory` itself.
int CopyTree(int directory, const char* path);
// Sets attributes, and ends all propagation. `id_map` is a user namespace, or -1.
int RestrictMount(int mount, uint64_t attributes, bool recursive, int id_map = -1);
int MoveMount(int mount, int onto);
int PivotRoot(const char* new_root, const char* put_old);
int DetachMount(const char* path);

int LandlockAllow(int ruleset, int beneath, uint64_t rights);
int SeccompFilter(const void* program, uint32_t flags);

int LoadModule(int file);

// For one process, on any CPU.
int OpenPerfEvent(const void* attributes, int process);

}  // namespace stockade::sys

#endif  // STOCKADE_BASE_SYS_JAIL_H_
