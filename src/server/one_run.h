#ifndef STOCKADE_SERVER_ONE_RUN_H_
#define STOCKADE_SERVER_ONE_RUN_H_

#include <memory>
#include <string>
#include <string_view>

#include "server/route.h"

namespace stockade::server {

// A fresh sandbox for one run. It waits for that run's ticket first, so that a queue holds no
// sandboxes. Letting go of it closes the sandbox, and frees the ticket.
class OneRun {
 public:
  static Task<Result<std::unique_ptr<OneRun>>> Open(Call& call, std::string_view protocol,
                                                    std::string description);

  Sandbox& sandbox() { return lease_->sandbox(); }

 private:
  std::shared_ptr<Lease> lease_;
  std::shared_ptr<void> use_;
  std::unique_ptr<Ticket> ticket_;
};

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_ONE_RUN_H_
