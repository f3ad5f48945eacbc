// One open sandbox as the supervisor knows it, and the threads on which its tools run.
#ifndef STOCKADE_CLIENT_SESSION_H_
#define STOCKADE_CLIENT_SESSION_H_

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <thread>

#include "base/json.h"
#include "client/supervisor_link.h"
#include "stockade/stockade.h"
#include "wire/packet.h"

namespace stockade::v1::detail {

class Session : public std::enable_shared_from_this<Session> {
 public:
  // `policy` is a policy source of docs/protocols.md.
  Session(std::string policy, SandboxOptions options);
  // A fork.
  explicit Session(const std::shared_ptr<const Session>& parent);

  Packet Request(std::string_view op, Json head = {}, std::string_view body = {},
                 const std::function<void(Packet)>& on_notice = {});
  Json Run(std::string_view code, std::string_view language, const RunOptions& options);
  // Returns when no callback is running any more. It may be repeated.
  void Close();

 private:
  // On a thread of its own, so that a stuck callback cannot hold up a time-out.
  void StartCallback(Packet notice);
  void CallTool(const Packet& notice);
  void AskApprover(const Packet& notice);

  const SandboxOptions options_;
  const std::shared_ptr<SupervisorLink> link_;
  const int64_t number_;
  std::atomic<bool> closed_ = false;

  std::mutex mutex_;  // Guards callbacks_.
  std::set<std::thread::id> callbacks_;
  std::condition_variable callback_ended_;
};

}  // namespace stockade::v1::detail

#endif  // STOCKADE_CLIENT_SESSION_H_
