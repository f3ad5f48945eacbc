// Wasmtime, with the precompiled guests loaded and linked. For any thread.
#ifndef STOCKADE_WORKER_ENGINE_H_
#define STOCKADE_WORKER_ENGINE_H_

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

struct wasm_engine_t;
struct wasmtime_instance_pre;

namespace stockade::worker {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

class Engine {
 public:
  // Deep enough that an interpreter's own recursion limit comes first.
  static constexpr size_t kGuestStack = size_t{64} << 20U;
  static constexpr size_t kThreadStack = kGuestStack + (size_t{4} << 20U);

  // Loads LANGUAGE.cwasm for each language. They are machine code: `folder` must be our own.
  static Result<std::unique_ptr<Engine>> Load(const std::string& folder, size_t sandboxes);

  Engine(Owned<wasm_engine_t> engine, size_t spares)
      : engine_(std::move(engine)), spares_(spares) {}

  wasm_engine_t* get() const { return engine_.get(); }
  // How many instances of each language may wait for a sandbox, beside their model.
  size_t spares() const { return spares_; }
  // Null for an unknown language.
  const wasmtime_instance_pre* Guest(std::string_view language) const;
  // Makes each running guest call RunHost::CheckIn.
  void Tick() const;

 private:
  Owned<wasm_engine_t> engine_;
  size_t spares_;
  std::map<std::string, Owned<wasmtime_instance_pre>, std::less<>> guests_;
};

}  // namespace stockade::worker

#endif  // STOCKADE_WORKER_ENGINE_H_
