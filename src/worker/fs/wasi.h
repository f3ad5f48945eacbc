// WASI preview 1 over a Vfs, as a table of functions that any runtime can bind.
#ifndef STOCKADE_WORKER_FS_WASI_H_
#define STOCKADE_WORKER_FS_WASI_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/clock.h"
#include "worker/fs/descriptor_table.h"
#include "worker/fs/folder_reader.h"
#include "worker/fs/vfs.h"

namespace stockade {

// What WASI needs from the current run. Called on the guest's thread.
class WasiHost {
 public:
  virtual ~WasiHost() = default;

  // `descriptor` is 1 or 2. There are at most kMaxFileData bytes.
  virtual void WriteOutput(int descriptor, std::string_view bytes) = 0;
  // Returns how many bytes it stored: 0 at the end.
  virtual size_t ReadInput(std::span<char> buffer) = 0;
  // Returns false if the run is interrupted, before or during the sleep. Long calls ask between
  // their steps with a duration of zero. No duration exceeds a year.
  virtual bool Sleep(Duration duration) = 0;
};

// One interpreter's state, for one thread at a time. `vfs` and `host` must outlive it. Destroying
// it closes its files, and never blocks.
struct Wasi {
  Wasi(Vfs& files, WasiHost& run) : vfs(files), host(run), descriptors(files) {}

  Vfs& vfs;
  WasiHost& host;
  DescriptorTable descriptors;
  FolderReader folders;
  uint64_t cpu_time = 0;         // What the guest last read from its CPU clock,
  uint64_t thread_cpu_time = 0;  // and what its thread's clock said then.
};

struct WasiFunction {
  std::string_view name;        // In the module "wasi_snapshot_preview1".
  std::string_view parameters;  // A letter each: 'i' for i32, 'I' for i64.
  // Returns WASI's errno, the function's one i32 result. `memory` is the guest's whole memory.
  // There is one argument for each parameter; the upper half of an i32 is ignored.
  int32_t (*call)(Wasi& wasi, std::span<uint8_t> memory, std::span<const uint64_t> arguments);
};

inline constexpr size_t kMaxWasiParameters = 9;

// Every function but proc_exit, which has to unwind the guest.
std::span<const WasiFunction> WasiFunctions();

}  // namespace stockade

#endif  // STOCKADE_WORKER_FS_WASI_H_
