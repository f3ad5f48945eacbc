// E2B's code contexts. A sandbox has one interpreter for each language, so before a context's code
// runs, a script of assets/ puts the last context's variables aside and brings this one's back.
// They are kept apart for convenience only: all share the sandbox, and its imported modules.
#ifndef STOCKADE_SERVER_E2B_CONTEXTS_H_
#define STOCKADE_SERVER_E2B_CONTEXTS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/waiting.h"
#include "sandbox/sandbox.h"
#include "server/e2b/results.h"
#include "server/site.h"

namespace stockade::server::e2b {

class Contexts {
 public:
  Contexts(Site& site, Lease& lease);

  // These give {"id", "language", "cwd"}.
  Task<Result<Json>> Create(Language language, GuestPath folder);
  Json List() const;

  Task<Status> Restart(std::string id);
  Task<Status> Remove(std::string id);

  // In the context with that id, or else in the usual one of the request's language. `variables`
  // are in the environment until the next run. `on_start` is told the run's number in its context,
  // once nothing can refuse it.
  Task<Result<Execution>> Run(std::string id, Json variables, RunRequest request,
                              std::function<void(int64_t)> on_start);

 private:
  struct Context {
    std::string id;
    Language language = Language::kPython;
    std::string folder;
    int64_t slot = 0;  // Its name in the guest. A restart gives it a new one.
    int64_t runs = 0;
  };

  // A place in the server's queue for both the script and the code. Take the turn first.
  Task<Result<std::unique_ptr<Ticket>>> Admit();
  Result<Context*> Find(const std::string& id);
  Task<Status> Enter(Context context, Json variables);

  Admission& admission_;
  Tenant& tenant_;
  Sandbox& sandbox_;
  Turnstile turns_;
  std::vector<Context> contexts_;
  std::map<Language, Json> entered_;  // What each interpreter is known to have been told last.
  int64_t slots_ = 0;
};

}  // namespace stockade::server::e2b

#endif  // STOCKADE_SERVER_E2B_CONTEXTS_H_
