#include "worker/engine.h"

#include <array>
#include <cstdint>

#include "worker/imports.h"
#include "worker/wasmtime_support.h"

namespace stockade::worker {
namespace {

constexpr std::array<std::string_view, 2> kLanguages = {"javascript", "python"};
constexpr size_t kSpares = 8;
constexpr size_t kSandboxesForSpares = 64;

// A pool reserves all its addresses at once, and then starts a guest with no mapping to make.
void UsePool(wasm_config_t* config, uint32_t interpreters) {
  const Owned<wasmtime_pooling_allocation_config_t> pool(wasmtime_pooling_allocation_config_new(),
                                                         wasmtime_pooling_allocation_config_delete);
  wasmtime_pooling_allocation_config_total_core_instances_set(pool.get(), interpreters);
  wasmtime_pooling_allocation_config_total_memories_set(pool.get(), interpreters);
  wasmtime_pooling_allocation_config_total_tables_set(pool.get(), interpreters);
  wasmtime_pooling_allocation_config_total_stacks_set(pool.get(), 0);
  wasmtime_pooling_allocation_config_total_gc_heaps_set(pool.get(), 0);
  wasmtime_pooling_allocation_config_max_core_instance_size_set(pool.get(), size_t{4} << 20U);
  wasmtime_pooling_allocation_strategy_set(config, pool.get());
}

// tools/guests/precompile.py must agree with these settings.
Owned<wasm_engine_t> MakeEngine(size_t sandboxes) {
  wasm_config_t* config = wasm_config_new();
  wasmtime_config_epoch_interruption_set(config, true);
  wasmtime_config_native_unwind_info_set(config, false);
  wasmtime_config_max_wasm_stack_set(config, Engine::kGuestStack);
  wasmtime_config_async_stack_size_set(config, Engine::kThreadStack);
  if (sandboxes > 1) UsePool(config, static_cast<uint32_t>(sandboxes * kLanguages.size()));
  return {wasm_engine_new_with_config(config), wasm_engine_delete};
}

}  // namespace

Result<std::unique_ptr<Engine>> Engine::Load(const std::string& folder, size_t sandboxes) {
  // Under a tight limit on addresses, the sandboxes need them all.
  const size_t spares = sandboxes >= kSandboxesForSpares ? kSpares : 0;
  auto engine =
      std::make_unique<Engine>(MakeEngine(sandboxes + (spares > 0 ? spares + 1 : 0)), spares);
  const Owned<wasmtime_linker_t> linker(wasmtime_linker_new(engine->get()), wasmtime_linker_delete);
  STOCKADE_CHECK(DefineImports(linker.get()));

  for (const std::string_view language : kLanguages) {
    const std::string path = Concat(folder, "/", language, ".cwasm");
    wasmtime_module_t* loaded = nullptr;
    STOCKADE_CHECK(Checked(wasmtime_module_deserialize_file(engine->get(), path.c_str(), &loaded),
                           Concat("load ", path)));
    const Owned<wasmtime_module_t> module(loaded, wasmtime_module_delete);
    wasmtime_instance_pre_t* linked = nullptr;
    STOCKADE_CHECK(Checked(wasmtime_linker_instantiate_pre(linker.get(), module.get(), &linked),
                           Concat("link ", path)));
    engine->guests_.emplace(language,
                            Owned<wasmtime_instance_pre_t>(linked, wasmtime_instance_pre_delete));
  }
  return engine;
}

const wasmtime_instance_pre* Engine::Guest(std::string_view language) const {
  const auto found = guests_.find(language);
  return found == guests_.end() ? nullptr : found->second.get();
}

void Engine::Tick() const { wasmtime_engine_increment_epoch(get()); }

}  // namespace stockade::worker
