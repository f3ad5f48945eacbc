#include "worker/interpreter.h"

#include <algorithm>
#include <utility>

#include "worker/guest_state.h"
#include "worker/instance.h"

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
  WasmInterpreter(InstancePool& pool, std::string language, std::unique_ptr<Instance> instance,
                  Vfs& files, RunHost& host)
      : pool_(pool),
        language_(std::move(language)),
        guest_(files, host),
        instance_(std::move(instance)) {
    guest_.context = instance_->context();
    guest_.memory = instance_->memory();
    // All that its last user set in the store is set anew.
    wasmtime_context_set_data(guest_.context, &guest_);
    wasmtime_store_limiter(instance_->store(), -1, -1, -1, -1, -1);
    wasmtime_store_epoch_deadline_callback(instance_->store(), OnTick, this, nullptr);
  }

  ~WasmInterpreter() override {
    wasmtime_context_set_data(guest_.context, nullptr);
    if (!crashed_) pool_.GiveBack(language_, std::move(instance_));
  }

  Outcome Run(uint64_t max_growth) override {
    const uint64_t limit = instance_->snapshot_size() + std::min(max_growth, kAddressSpace);
    wasmtime_store_limiter(instance_->store(), static_cast<int64_t>(limit), -1, -1, -1, -1);
    wasmtime_context_set_epoch_deadline(guest_.context, 1);
    wasm_trap_t* trapped = nullptr;
    const Status called = Checked(
        wasmtime_func_call(guest_.context, &instance_->run(), nullptr, 0, nullptr, 0, &trapped),
        "run");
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
    crashed_ = !outcome.crash.is_null();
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

  uint64_t growth() const override { return guest_.Memory().size() - instance_->snapshot_size(); }

 private:
  static wasmtime_error_t* OnTick(const wasmtime_context_t* /*context*/, void* data,
                                  uint64_t* next_in, wasmtime_update_deadline_kind_t* /*kind*/) {
    auto& self = *static_cast<WasmInterpreter*>(data);
    self.guest_.host.counts().SetMemory(self.guest_.Memory().size());
    const Mailbox::Order order = self.guest_.host.CheckIn();
    if (order == Mailbox::Order::kAbort) return wasmtime_error_new("aborted");
    if (order == Mailbox::Order::kInterrupt) self.instance_->Interrupt();
    *next_in = 1;
    return nullptr;
  }

  InstancePool& pool_;
  std::string language_;
  GuestState guest_;
  std::unique_ptr<Instance> instance_;
  bool crashed_ = false;
};

}  // namespace

Result<std::unique_ptr<Interpreter>> Interpreter::Start(InstancePool& pool,
                                                        const std::string& language, Vfs& files,
                                                        RunHost& host) {
  STOCKADE_TRY(std::unique_ptr<Instance> instance, pool.Take(language));
  return std::make_unique<WasmInterpreter>(pool, language, std::move(instance), files, host);
}

}  // namespace stockade::worker
