#include "worker/interpreter.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "worker/guest_state.h"

namespace stockade::worker {
namespace {

constexpr uint64_t kWasmPage = 65536;
constexpr uint64_t kAddressSpace = uint64_t{4} << 30U;
// A guest that crashes this close to its limit is taken to have run out of memory.
constexpr uint64_t kNearlyFull = uint64_t{1} << 20U;

Json Crash(std::string_view type, std::string_view message) {
  const std::string text = Concat(message, "; the interpreter's variables are lost");
  return Json::Object{{"error", Json::Object{{"type", type}, {"message", text}}}};
}

Json DescribeTrap(wasm_trap_t* trap) {
  wasmtime_trap_code_t code = 0;
  if (wasmtime_trap_code(trap, &code) && code == WASMTIME_TRAP_CODE_STACK_OVERFLOW) {
    return Crash("RecursionError", "the stack overflowed");
  }
  wasm_message_t message;
  wasm_trap_message(trap, &message);
  const std::string text = TakeText(message);
  // The cause comes last, after a backtrace of the interpreter's own functions.
  const std::string_view all = Trim(std::string_view(text).substr(0, text.find('\0')));
  const std::string_view cause = Trim(all.substr(all.rfind('\n') + 1));
  return Crash("InterpreterCrash", Concat("the interpreter crashed (", cause, ")"));
}

class WasmInterpreter final : public Interpreter {
 public:
  WasmInterpreter(const Engine& engine, Vfs& files, RunHost& host)
      : guest_(files, host),
        store_(wasmtime_store_new(engine.get(), &guest_, nullptr), wasmtime_store_delete) {
    guest_.context = wasmtime_store_context(store_.get());
  }

  Status Instantiate(const wasmtime_instance_pre_t* linked) {
    // Until the interrupt words are known, a tick must not reach OnTick.
    wasmtime_context_set_epoch_deadline(guest_.context, uint64_t{1} << 32U);
    wasm_trap_t* trap = nullptr;
    STOCKADE_CHECK(
        Checked(wasmtime_instance_pre_instantiate(linked, guest_.context, &instance_, &trap),
                "start an interpreter"));
    STOCKADE_CHECK(NoTrap(trap));
    STOCKADE_TRY(const auto memory, Export("memory", WASMTIME_EXTERN_MEMORY));
    STOCKADE_TRY(const auto run, Export("stockade_run", WASMTIME_EXTERN_FUNC));
    guest_.memory = memory.memory;
    run_ = run.func;
    snapshot_size_ = guest_.Memory().size();
    STOCKADE_CHECK(ReadInterruptWords());
    wasmtime_store_epoch_deadline_callback(store_.get(), OnTick, this, nullptr);
    return {};
  }

  Outcome Run(uint64_t max_growth) override {
    const uint64_t limit = snapshot_size_ + std::min(max_growth, kAddressSpace);
    wasmtime_store_limiter(store_.get(), static_cast<int64_t>(limit), -1, -1, -1, -1);
    wasmtime_context_set_epoch_deadline(guest_.context, 1);
    wasm_trap_t* trapped = nullptr;
    const Status called =
        Checked(wasmtime_func_call(guest_.context, &run_, nullptr, 0, nullptr, 0, &trapped), "run");
    const Owned<wasm_trap_t> trap(trapped, wasm_trap_delete);

    Outcome outcome{.memory = guest_.Memory().size()};
    guest_.host.counts().SetMemory(outcome.memory);
    if (guest_.exit_code) {
      outcome.crash.Set("exit_code", *guest_.exit_code);
    } else if (trap || !called.ok()) {
      outcome.crash = trap ? DescribeTrap(trap.get())
                           : Crash("InterpreterCrash", "the interpreter was stopped");
      if (outcome.memory + kNearlyFull > limit) outcome.crash.Set("cause", "memory");
    }
    return outcome;
  }

  // Between runs all of a guest's state is in its memory and its descriptors.
  Status CopyFrom(const Interpreter& original, const WrittenPages& pages) override {
    const GuestState& theirs = dynamic_cast<const WasmInterpreter&>(original).guest_;
    uint64_t before = 0;
    STOCKADE_CHECK(Checked(wasmtime_memory_grow(guest_.context, &guest_.memory,
                                                original.growth() / kWasmPage, &before),
                           "copy an interpreter"));
    pages.Copy(theirs.Memory(), guest_.Memory());
    guest_.wasi.descriptors.CopyFrom(theirs.wasi.descriptors);
    guest_.wasi.cpu_time = theirs.wasi.cpu_time;
    guest_.wasi.thread_cpu_time = theirs.wasi.thread_cpu_time;
    guest_.host.counts().SetMemory(guest_.Memory().size());
    return {};
  }

  uint64_t growth() const override { return guest_.Memory().size() - snapshot_size_; }

 private:
  struct InterruptWord {
    uint32_t address = 0;
    uint32_t bits = 0;
  };

  static Status NoTrap(wasm_trap_t* trap) {
    if (trap == nullptr) return {};
    wasm_trap_delete(trap);
    return Failure{ErrorCode::kInternal, "an interpreter crashed as it started"};
  }

  static wasmtime_error_t* OnTick(const wasmtime_context_t* /*context*/, void* data,
                                  uint64_t* next_in, wasmtime_update_deadline_kind_t* /*kind*/) {
    auto& self = *static_cast<WasmInterpreter*>(data);
    self.guest_.host.counts().SetMemory(self.guest_.Memory().size());
    const Mailbox::Order order = self.guest_.host.CheckIn();
    if (order == Mailbox::Order::kAbort) return wasmtime_error_new("aborted");
    if (order == Mailbox::Order::kInterrupt) self.Interrupt();
    *next_in = 1;
    return nullptr;
  }

  Result<wasmtime_extern_union_t> Export(std::string_view name, wasmtime_extern_kind_t kind) {
    wasmtime_extern_t item;
    if (wasmtime_instance_export_get(guest_.context, &instance_, name.data(), name.size(), &item) &&
        item.kind == kind) {
      return item.of;
    }
    return Failure{ErrorCode::kInternal, Concat("a guest does not export ", name)};
  }

  // Read once, before any code has run in the guest.
  Status ReadInterruptWords() {
    STOCKADE_TRY(const auto function, Export("stockade_interrupt_words", WASMTIME_EXTERN_FUNC));
    wasmtime_val_t address{};
    wasm_trap_t* trap = nullptr;
    STOCKADE_CHECK(
        Checked(wasmtime_func_call(guest_.context, &function.func, nullptr, 0, &address, 1, &trap),
                "find a guest's interrupt flag"));
    STOCKADE_CHECK(NoTrap(trap));
    const auto table =
        Slice(guest_.Memory(), static_cast<uint32_t>(address.of.i32), sizeof interrupt_words_);
    if (!table) return Failure{ErrorCode::kInternal, "a guest's interrupt flag is out of bounds"};
    std::memcpy(interrupt_words_.data(), table->data(), sizeof interrupt_words_);
    return {};
  }

  void Interrupt() const {
    for (const auto& [address, bits] : interrupt_words_) {
      uint32_t word = 0;
      const auto place = Slice(guest_.Memory(), address, sizeof word);
      if (address == 0 || !place) return;
      std::memcpy(&word, place->data(), sizeof word);
      word |= bits;
      std::memcpy(place->data(), &word, sizeof word);
    }
  }

  GuestState guest_;
  Owned<wasmtime_store_t> store_;
  wasmtime_instance_t instance_{};
  wasmtime_func_t run_{};
  uint64_t snapshot_size_ = 0;
  std::array<InterruptWord, 8> interrupt_words_{};
};

}  // namespace

Result<std::unique_ptr<Interpreter>> Interpreter::Start(const Engine& engine,
                                                        std::string_view language, Vfs& files,
                                                        RunHost& host) {
  const wasmtime_instance_pre_t* linked = engine.Guest(language);
  if (linked == nullptr) return Failure{ErrorCode::kInternal, Concat("no guest runs ", language)};
  auto interpreter = std::make_unique<WasmInterpreter>(engine, files, host);
  STOCKADE_CHECK(interpreter->Instantiate(linked));
  return interpreter;
}

}  // namespace stockade::worker
