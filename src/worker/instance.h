// A guest's module, instantiated in a store of its own. For one thread at a time.
#ifndef STOCKADE_WORKER_INSTANCE_H_
#define STOCKADE_WORKER_INSTANCE_H_

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "base/result.h"
#include "worker/engine.h"
#include "worker/wasmtime_support.h"

namespace stockade::worker {

class Instance {
 public:
  static Result<std::unique_ptr<Instance>> Make(const Engine& engine, std::string_view language);

  // Use Make.
  explicit Instance(const Engine& engine);

  wasmtime_store_t* store() const { return store_.get(); }
  wasmtime_context_t* context() const { return wasmtime_store_context(store()); }
  const wasmtime_memory_t& memory() const { return memory_; }
  const wasmtime_func_t& run() const { return run_; }

  // Valid until the guest runs again.
  std::span<uint8_t> Memory() const;
  uint64_t snapshot_size() const { return snapshot_size_; }
  // The only state outside its memory: the build allows no other mutable global, and code that is
  // compiled from C never changes its table.
  int32_t StackPointer() const;

  // Sets the interpreter's own interrupt flag.
  void Interrupt() const;

 private:
  struct InterruptWord {
    uint32_t address = 0;
    uint32_t bits = 0;
  };

  Status Instantiate(const wasmtime_instance_pre_t* linked);
  Result<wasmtime_extern_union_t> Export(std::string_view name, wasmtime_extern_kind_t kind);
  Status ReadInterruptWords();

  Owned<wasmtime_store_t> store_;
  wasmtime_instance_t instance_{};
  wasmtime_memory_t memory_{};
  wasmtime_global_t stack_pointer_{};
  wasmtime_func_t run_{};
  uint64_t snapshot_size_ = 0;
  std::array<InterruptWord, 8> interrupt_words_{};
};

}  // namespace stockade::worker

#endif  // STOCKADE_WORKER_INSTANCE_H_
