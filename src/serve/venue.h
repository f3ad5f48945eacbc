#ifndef STOCKADE_SERVE_VENUE_H_
#define STOCKADE_SERVE_VENUE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/task.h"
#include "base/waiting.h"
#include "sandbox/sandbox.h"

namespace stockade {

// Where an owner's sandboxes come from: its own supervisor, or a server. The texts are the bodies
// of the requests in docs/protocols.md.
class Venue {
 public:
  virtual ~Venue() = default;

  virtual Task<Status> Check(std::string source) = 0;
  virtual Status SetEnvironment(std::string_view variables) = 0;
  // Ends once the sandbox stands. `number` is the owner's name for it.
  virtual Task<Result<std::shared_ptr<Sandbox>>> Open(int64_t number, std::string description,
                                                      Owner owner) = 0;
  // The same for a fork of one of its sandboxes.
  virtual Task<Result<std::shared_ptr<Sandbox>>> Fork(int64_t number,
                                                      std::shared_ptr<Sandbox> parent,
                                                      Owner owner) = 0;
  // Writing a prompt may start a tier on trial, outside every quota, so they take turns.
  virtual Turnstile& prompts() = 0;
};

}  // namespace stockade

#endif  // STOCKADE_SERVE_VENUE_H_
