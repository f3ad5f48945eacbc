// The WASM sandbox in which the modules of src/cli/scan parse files. It has no mounts, tools or
// network: each file goes in as the standard input of one run.
#ifndef STOCKADE_CLI_SCAN_GUEST_H_
#define STOCKADE_CLI_SCAN_GUEST_H_

#include <memory>
#include <string>

#include "base/event_loop.h"
#include "base/json.h"
#include "base/result.h"
#include "sandbox/supervisor.h"

namespace stockade {

class ScanGuest {
 public:
  ScanGuest(EventLoop& loop, Supervisor& supervisor) : loop_(loop), supervisor_(supervisor) {}

  // What report.py returns. A file that stops the guest has that among its "problems", and the next
  // gets a new sandbox. A failure means that no file can be scanned.
  Result<Json> Scan(const std::string& path, std::string bytes);

 private:
  Status Open();
  Result<RunReport> Run(std::string code, const Json& inputs, std::string stdin_bytes = "");

  EventLoop& loop_;
  Supervisor& supervisor_;
  std::unique_ptr<Sandbox> sandbox_;
};

}  // namespace stockade

#endif  // STOCKADE_CLI_SCAN_GUEST_H_
