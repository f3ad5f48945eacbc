// Instances that no sandbox has yet. For any thread.
//
// A new one spends most of a short run in page faults. So one that was used lightly is made equal
// to a new one again, byte for byte, in pages that it already has.
#ifndef STOCKADE_WORKER_INSTANCE_POOL_H_
#define STOCKADE_WORKER_INSTANCE_POOL_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "worker/engine.h"
#include "worker/written_pages.h"

namespace stockade::worker {

class Instance;

class InstancePool {
 public:
  InstancePool(const Engine& engine, const WrittenPages& pages);
  ~InstancePool();

  Result<std::unique_ptr<Instance>> Take(const std::string& language);
  // For one whose last run returned. It is destroyed unless it can be restored.
  void GiveBack(const std::string& language, std::unique_ptr<Instance> used);

 private:
  // An instance that never runs.
  struct Model {
    std::unique_ptr<Instance> instance;
    std::span<const uint8_t> memory;
    int32_t stack_pointer = 0;
  };

  const Model* ModelIfThereIsRoom(const std::string& language);

  const Engine& engine_;
  const WrittenPages& pages_;
  std::mutex mutex_;
  std::map<std::string, Model> models_;  // An entry never changes.
  std::map<std::string, std::vector<std::unique_ptr<Instance>>> restored_;
};

}  // namespace stockade::worker

#endif  // STOCKADE_WORKER_INSTANCE_POOL_H_
