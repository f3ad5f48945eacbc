#include "worker/instance.h"

#include <cstring>

#include "worker/guest_state.h"

namespace stockade::worker {
namespace {

Status NoTrap(wasm_trap_t* trap) {
  if (trap == nullptr) return {};
  wasm_trap_delete(trap);
  return Failure{ErrorCode::kInternal, "an interpreter crashed as it started"};
}

}  // namespace

Result<std::unique_ptr<Instance>> Instance::Make(const Engine& engine, std::string_view language) {
  const wasmtime_instance_pre_t* linked = engine.Guest(language);
  if (linked == nullptr) return Failure{ErrorCode::kInternal, Concat("no guest runs ", language)};
  auto instance = std::make_unique<Instance>(engine);
  STOCKADE_CHECK(instance->Instantiate(linked));
  return instance;
}

Instance::Instance(const Engine& engine)
    : store_(wasmtime_store_new(engine.get(), nullptr, nullptr), wasmtime_store_delete) {}

Status Instance::Instantiate(const wasmtime_instance_pre_t* linked) {
  // Nothing answers a tick before the first run.
  wasmtime_context_set_epoch_deadline(context(), uint64_t{1} << 32U);
  wasm_trap_t* trap = nullptr;
  STOCKADE_CHECK(Checked(wasmtime_instance_pre_instantiate(linked, context(), &instance_, &trap),
                         "start an interpreter"));
  STOCKADE_CHECK(NoTrap(trap));
  STOCKADE_TRY(const auto memory, Export("memory", WASMTIME_EXTERN_MEMORY));
  STOCKADE_TRY(const auto stack, Export("stockade_stack_pointer", WASMTIME_EXTERN_GLOBAL));
  STOCKADE_TRY(const auto run, Export("stockade_run", WASMTIME_EXTERN_FUNC));
  memory_ = memory.memory;
  stack_pointer_ = stack.global;
  run_ = run.func;
  snapshot_size_ = Memory().size();
  return ReadInterruptWords();
}

Result<wasmtime_extern_union_t> Instance::Export(std::string_view name,
                                                 wasmtime_extern_kind_t kind) {
  wasmtime_extern_t item;
  if (wasmtime_instance_export_get(context(), &instance_, name.data(), name.size(), &item) &&
      item.kind == kind) {
    return item.of;
  }
  return Failure{ErrorCode::kInternal, Concat("a guest does not export ", name)};
}

// Read once, before any code has run in the guest.
Status Instance::ReadInterruptWords() {
  STOCKADE_TRY(const auto function, Export("stockade_interrupt_words", WASMTIME_EXTERN_FUNC));
  wasmtime_val_t address{};
  wasm_trap_t* trap = nullptr;
  STOCKADE_CHECK(
      Checked(wasmtime_func_call(context(), &function.func, nullptr, 0, &address, 1, &trap),
              "find a guest's interrupt flag"));
  STOCKADE_CHECK(NoTrap(trap));
  const auto table =
      Slice(Memory(), static_cast<uint32_t>(address.of.i32), sizeof interrupt_words_);
  if (!table) return Failure{ErrorCode::kInternal, "a guest's interrupt flag is out of bounds"};
  std::memcpy(interrupt_words_.data(), table->data(), sizeof interrupt_words_);
  return {};
}

std::span<uint8_t> Instance::Memory() const {
  return {wasmtime_memory_data(context(), &memory_),
          wasmtime_memory_data_size(context(), &memory_)};
}

int32_t Instance::StackPointer() const {
  wasmtime_val_t value{};
  wasmtime_global_get(context(), &stack_pointer_, &value);
  return value.of.i32;
}

void Instance::Interrupt() const {
  for (const auto& [address, bits] : interrupt_words_) {
    uint32_t word = 0;
    const auto place = Slice(Memory(), address, sizeof word);
    if (address == 0 || !place) return;
    std::memcpy(&word, place->data(), sizeof word);
    word |= bits;
    std::memcpy(place->data(), &word, sizeof word);
  }
}

}  // namespace stockade::worker
