#include "worker/imports.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <vector>

#include "worker/engine.h"
#include "worker/guest_state.h"

namespace stockade::worker {
namespace {

constexpr int32_t kInterrupted = -1;
constexpr int32_t kTimedOut = 0;

// Arguments come in, and the result goes out, through the same array.
using Values = wasmtime_val_raw_t*;

GuestState& Enter(wasmtime_caller_t* caller) {
  auto* guest =
      static_cast<GuestState*>(wasmtime_context_get_data(wasmtime_caller_context(caller)));
  guest->host.counts().Count();
  return *guest;
}

uint32_t Unsigned(const wasmtime_val_raw_t& value) { return static_cast<uint32_t>(value.i32); }

wasm_trap_t* Trap(std::string_view why) { return wasmtime_trap_new(why.data(), why.size()); }

wasm_trap_t* Misuse() { return Trap("a host function was given a bad argument"); }

wasm_trap_t* Send(void* /*unused*/, wasmtime_caller_t* caller, Values values, size_t /*count*/) {
  GuestState& guest = Enter(caller);
  const uint32_t kind = Unsigned(values[0]);
  const auto head = Slice(guest.Memory(), Unsigned(values[2]), Unsigned(values[3]));
  const auto body = Slice(guest.Memory(), Unsigned(values[4]), Unsigned(values[5]));
  // Any other kind would speak for the worker, and get its siblings killed.
  const bool allowed = kind == static_cast<uint32_t>(MessageKind::kCall) ||
                       kind == static_cast<uint32_t>(MessageKind::kFetch) ||
                       kind == static_cast<uint32_t>(MessageKind::kDisplay) ||
                       kind == static_cast<uint32_t>(MessageKind::kDone);
  if (!allowed || !head || !body) return Misuse();
  const bool fits = head->size() + body->size() <= kMaxMessageFromGuest;
  if (fits) {
    guest.host.Send({static_cast<MessageKind>(kind), Unsigned(values[1]),
                     std::string(head->begin(), head->end()),
                     std::string(body->begin(), body->end())});
  }
  values[0].i32 = fits ? 0 : 1;
  return nullptr;
}

wasm_trap_t* Receive(void* /*unused*/, wasmtime_caller_t* caller, Values values, size_t /*count*/) {
  constexpr Duration kForEver = std::chrono::years(100);
  GuestState& guest = Enter(caller);
  const Duration asked(values[0].i64);
  std::array<uint32_t, 3> envelope{};
  const auto place = Slice(guest.Memory(), Unsigned(values[1]), sizeof envelope);
  if (!place) return Misuse();

  const Message* message =
      guest.host.Receive(asked < Duration::zero() ? kForEver : std::min(asked, kForEver));
  if (message == nullptr) {
    values[0].i32 = guest.host.order() == Mailbox::Order::kCarryOn ? kTimedOut : kInterrupted;
    return nullptr;
  }
  envelope = {message->id, static_cast<uint32_t>(message->head.size()),
              static_cast<uint32_t>(message->body.size())};
  std::memcpy(place->data(), envelope.data(), sizeof envelope);
  values[0].i32 = static_cast<int32_t>(message->kind);
  return nullptr;
}

wasm_trap_t* Take(void* /*unused*/, wasmtime_caller_t* caller, Values values, size_t /*count*/) {
  GuestState& guest = Enter(caller);
  const std::optional<Message> message = guest.host.Take();
  if (!message) return Misuse();
  const auto head = Slice(guest.Memory(), Unsigned(values[0]), message->head.size());
  const auto body = Slice(guest.Memory(), Unsigned(values[1]), message->body.size());
  if (!head || !body) return Misuse();
  std::ranges::copy(message->head, head->begin());
  std::ranges::copy(message->body, body->begin());
  return nullptr;
}

wasm_trap_t* Exit(void* /*unused*/, wasmtime_caller_t* caller, Values values, size_t /*count*/) {
  Enter(caller).exit_code = values[0].i32;
  return Trap("exit");
}

struct CountedFunction {
  WasiFunction function;
  std::optional<Figure> figure;
};

std::vector<CountedFunction> CountedFunctions() {
  std::vector<CountedFunction> functions;
  for (const WasiFunction& function : WasiFunctions()) {
    functions.push_back({function, CallCounts::FigureOf(function.name)});
  }
  return functions;
}

wasm_trap_t* CallWasi(void* data, wasmtime_caller_t* caller, Values values, size_t /*count*/) {
  const auto& [function, figure] = *static_cast<const CountedFunction*>(data);
  GuestState& guest = Enter(caller);
  std::array<uint64_t, kMaxWasiParameters> arguments{};
  const size_t count = function.parameters.size();
  for (size_t i = 0; i < count; ++i) {
    arguments.at(i) =
        function.parameters[i] == 'I' ? static_cast<uint64_t>(values[i].i64) : Unsigned(values[i]);
  }
  values[0].i32 = function.call(guest.wasi, guest.Memory(), std::span(arguments).first(count));
  guest.host.counts().CountOutcome(figure, values[0].i32);
  return nullptr;
}

// A letter each: 'i' for i32, 'I' for i64.
wasm_valtype_vec_t Types(std::string_view letters) {
  std::vector<wasm_valtype_t*> types;
  for (const char letter : letters) {
    types.push_back(wasm_valtype_new(letter == 'I' ? WASM_I64 : WASM_I32));
  }
  wasm_valtype_vec_t vector;
  wasm_valtype_vec_new(&vector, types.size(), types.data());
  return vector;
}

struct Import {
  std::string_view module;
  std::string_view name;
  std::string_view parameters;
  std::string_view results;
  wasmtime_func_unchecked_callback_t callback;
  const void* data = nullptr;
};

Status Define(wasmtime_linker_t* linker, const Import& import) {
  wasm_valtype_vec_t parameters = Types(import.parameters);
  wasm_valtype_vec_t results = Types(import.results);
  const Owned<wasm_functype_t> type(wasm_functype_new(&parameters, &results), wasm_functype_delete);
  return Checked(
      wasmtime_linker_define_func_unchecked(
          linker, import.module.data(), import.module.size(), import.name.data(),
          import.name.size(), type.get(), import.callback, const_cast<void*>(import.data), nullptr),
      Concat("define ", import.name));
}

}  // namespace

Status DefineImports(wasmtime_linker_t* linker) {
  constexpr std::string_view kWasi = "wasi_snapshot_preview1";
  STOCKADE_CHECK(Define(linker, {"stockade", "send", "iiiiii", "i", Send}));
  STOCKADE_CHECK(Define(linker, {"stockade", "receive", "Ii", "i", Receive}));
  STOCKADE_CHECK(Define(linker, {"stockade", "take", "ii", "", Take}));
  STOCKADE_CHECK(Define(linker, {kWasi, "proc_exit", "i", "", Exit}));
  static const std::vector<CountedFunction> kFunctions = CountedFunctions();
  for (const CountedFunction& counted : kFunctions) {
    const WasiFunction& function = counted.function;
    STOCKADE_CHECK(
        Define(linker, {kWasi, function.name, function.parameters, "i", CallWasi, &counted}));
  }
  return {};
}

}  // namespace stockade::worker
