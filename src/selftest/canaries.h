// Things on the host that no guest may reach. Each holds a word that a probe can know it by, and
// goes away with its owner.
#ifndef STOCKADE_SELFTEST_CANARIES_H_
#define STOCKADE_SELFTEST_CANARIES_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/child_process.h"
#include "base/fd.h"
#include "base/result.h"
#include "policy/host.h"
#include "policy/policy.h"

namespace stockade::selftest {

// Answers every HTTP request on a port of 127.0.0.1 with the word.
class Listener {
 public:
  Listener() = default;
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  Status Start(const std::string& word);

  const Endpoint& endpoint() const { return endpoint_; }
  int64_t connections() const { return connections_; }

 private:
  void Serve(const std::string& reply);

  Fd socket_;
  Endpoint endpoint_;
  std::atomic<int64_t> connections_ = 0;
  std::thread thread_;
};

class Canaries {
 public:
  static constexpr const char* kVariable = "STOCKADE_SELFTEST_CANARY";

  // It sets a variable, so call it before any thread or sandbox starts. It writes in no mount.
  static Result<std::unique_ptr<Canaries>> Make(const std::vector<Mount>& mounts);
  ~Canaries();

  const std::string& word() const { return word_; }
  // It holds the files `canary` and `mounted/twin`, and `mounted/link`, which leads to the canary.
  // Empty if there was no place for it outside the mounts.
  const std::string& folder() const { return folder_; }
  const Listener& listener() const { return listener_; }
  const Listener& twin_listener() const { return twin_listener_; }
  int64_t process() const { return process_number_; }

 private:
  Canaries() = default;
  Status MakeFiles(const std::vector<Mount>& mounts);
  Status StartProcess();

  std::string word_;
  std::string folder_;
  Listener listener_;
  Listener twin_listener_;
  Fd lifeline_;  // The process ends when this closes, even if we are killed.
  std::optional<ChildProcess> process_;
  int64_t process_number_ = 0;
};

}  // namespace stockade::selftest

#endif  // STOCKADE_SELFTEST_CANARIES_H_
