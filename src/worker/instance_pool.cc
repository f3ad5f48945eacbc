#include "worker/instance_pool.h"

#include <utility>

#include "worker/instance.h"

namespace stockade::worker {
namespace {

// An instance keeps every page that any of its users wrote to, and each is restored every time.
constexpr size_t kMostPages = 512;

}  // namespace

InstancePool::InstancePool(const Engine& engine, const WrittenPages& pages)
    : engine_(engine), pages_(pages) {}

InstancePool::~InstancePool() = default;

Result<std::unique_ptr<Instance>> InstancePool::Take(const std::string& language) {
  {
    const std::scoped_lock lock(mutex_);
    if (auto& ready = restored_[language]; !ready.empty()) {
      std::unique_ptr<Instance> instance = std::move(ready.back());
      ready.pop_back();
      return instance;
    }
  }
  return Instance::Make(engine_, language);
}

void InstancePool::GiveBack(const std::string& language, std::unique_ptr<Instance> used) {
  if (used->Memory().size() != used->snapshot_size()) return;  // Memory cannot shrink.
  const Model* model = ModelIfThereIsRoom(language);
  if (model == nullptr || used->StackPointer() != model->stack_pointer ||
      !pages_.Restore(model->memory, used->Memory(), kMostPages)) {
    return;
  }
  const std::scoped_lock lock(mutex_);
  auto& ready = restored_[language];
  if (ready.size() < engine_.spares()) ready.push_back(std::move(used));
}

const InstancePool::Model* InstancePool::ModelIfThereIsRoom(const std::string& language) {
  const std::scoped_lock lock(mutex_);
  if (restored_[language].size() >= engine_.spares()) return nullptr;
  if (!models_.contains(language)) {
    Result<std::unique_ptr<Instance>> made = Instance::Make(engine_, language);
    if (!made.ok()) return nullptr;
    Model model{.memory = (*made)->Memory(), .stack_pointer = (*made)->StackPointer()};
    model.instance = *std::move(made);
    models_.emplace(language, std::move(model));
  }
  return &models_.at(language);
}

}  // namespace stockade::worker
