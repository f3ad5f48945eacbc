#ifndef STOCKADE_WORKER_GUEST_STATE_H_
#define STOCKADE_WORKER_GUEST_STATE_H_

#include <cstdint>
#include <optional>
#include <span>

#include "worker/fs/wasi.h"
#include "worker/run_host.h"
#include "worker/wasmtime_support.h"

namespace stockade::worker {

// The data of one guest's store, which its imports work on.
struct GuestState {
  GuestState(Vfs& files, RunHost& run) : host(run), wasi(files, run) {}

  // Valid until the guest runs again.
  std::span<uint8_t> Memory() const {
    return {wasmtime_memory_data(context, &memory), wasmtime_memory_data_size(context, &memory)};
  }

  RunHost& host;
  Wasi wasi;
  wasmtime_context_t* context = nullptr;
  wasmtime_memory_t memory{};
  std::optional<int32_t> exit_code;
};

// `size` bytes at `address`, if they all lie in `memory`.
inline std::optional<std::span<uint8_t>> Slice(std::span<uint8_t> memory, uint32_t address,
                                               size_t size) {
  if (address > memory.size() || size > memory.size() - address) return std::nullopt;
  return memory.subspan(address, size);
}

}  // namespace stockade::worker

#endif  // STOCKADE_WORKER_GUEST_STATE_H_
