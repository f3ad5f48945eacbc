// One live guest, in a store of its own. For one thread at a time.
#ifndef STOCKADE_WORKER_INTERPRETER_H_
#define STOCKADE_WORKER_INTERPRETER_H_

#include <cstdint>
#include <memory>
#include <string>

#include "base/json.h"
#include "base/result.h"
#include "worker/fs/vfs.h"
#include "worker/instance_pool.h"
#include "worker/run_host.h"
#include "worker/written_pages.h"

namespace stockade::worker {

class Interpreter {
 public:
  struct Outcome {
    uint64_t memory = 0;
    // Null, unless the guest did not return, and so cannot run again. It has the form of a Done
    // message's head.
    Json crash;
  };

  static Result<std::unique_ptr<Interpreter>> Start(InstancePool& pool, const std::string& language,
                                                    Vfs& files, RunHost& host);
  virtual ~Interpreter() = default;

  // Serves one run, in which its memory may come to exceed the snapshot's by `max_growth`.
  virtual Outcome Run(uint64_t max_growth) = 0;
  // For one that has not run. `original` is idle, and of the same language.
  virtual Status CopyFrom(const Interpreter& original, const WrittenPages& pages) = 0;
  virtual uint64_t growth() const = 0;
};

}  // namespace stockade::worker

#endif  // STOCKADE_WORKER_INTERPRETER_H_
