// A tenant's sandbox, as the server holds it.
#ifndef STOCKADE_SERVER_LEASE_H_
#define STOCKADE_SERVER_LEASE_H_

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/lifetime.h"
#include "server/tenant.h"

namespace stockade::server {

// Leases makes them.
class Lease : public std::enable_shared_from_this<Lease> {
 public:
  // What a protocol keeps beside the sandbox. It is destroyed before the sandbox is.
  struct State {
    virtual ~State() = default;
  };
  using Approver = std::function<void(const ToolRequest&)>;

  Lease(EventLoop& loop, Tenant& tenant, std::string_view protocol);

  Tenant& tenant() { return tenant_; }
  Sandbox& sandbox() { return *sandbox_; }
  WallTime opened() const { return opened_; }
  // Sandbox::Describe, with "tenant", "protocol" and "opened".
  Json Describe();

  template <typename T, typename... Arguments>
  T& MakeState(Arguments&&... arguments) {
    state_ = std::make_unique<T>(std::forward<Arguments>(arguments)...);
    return state<T>();
  }
  template <typename T>
  T& state() {
    return dynamic_cast<T&>(*state_);
  }

  // While the value is held, the lease lives and is not idle.
  std::shared_ptr<void> Use();
  // The client's own limit on its life, from now.
  void EndAfter(Duration delay) { deadline_ = std::chrono::steady_clock::now() + delay; }
  void EndNoSoonerThan(Duration delay) {
    if (deadline_) deadline_ = std::max(*deadline_, std::chrono::steady_clock::now() + delay);
  }
  // How long it has if it is not used again, and the words for why it then ends.
  std::pair<Duration, std::string> TimeLeft() const;

  // Whom the client's own rules ask.
  void SetApprover(Approver approver) { approver_ = std::move(approver); }
  // The calls that wait for the operator: {"sandbox", "tenant", "call", "tool", "text", "since"}.
  Json::Array Questions();
  // The operator's answer. Fails with kNotFound if the call waits no more.
  Status Decide(int64_t call, bool approved);

 private:
  friend class Leases;

  struct Question {
    int64_t run_tag = 0;
    std::string tool;
    std::string arguments;
    std::string text;
    bool client_is_next = false;
    WallTime since;
  };

  void Ask(const ToolRequest& call, bool is_operators_tool);
  void ForgetAnswered();

  EventLoop& loop_;
  Tenant& tenant_;
  std::string_view protocol_;  // A literal.
  std::string key_;            // Under which it is kept, if it is.
  WallTime opened_ = std::chrono::system_clock::now();
  Instant born_ = std::chrono::steady_clock::now();
  Instant last_used_ = born_;
  std::optional<Instant> deadline_;
  int uses_ = 0;
  Approver approver_;
  std::map<int64_t, Question> questions_;
  std::shared_ptr<void> share_;  // Of the tenant's sandboxes.
  std::shared_ptr<Sandbox> sandbox_;
  std::unique_ptr<State> state_;
  Lifetime lifetime_;
};

}  // namespace stockade::server

#endif  // STOCKADE_SERVER_LEASE_H_
