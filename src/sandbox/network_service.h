// Carries a guest's fetches and connections to Egress: see "The network" in docs/protocols.md.
#ifndef STOCKADE_SANDBOX_NETWORK_SERVICE_H_
#define STOCKADE_SANDBOX_NETWORK_SERVICE_H_

#include <cstddef>
#include <memory>
#include <string>

#include "base/event_loop.h"
#include "base/result.h"
#include "base/task.h"
#include "egress/egress.h"
#include "sandbox/launcher.h"

namespace stockade {

class TaskSet;

class NetworkService {
 public:
  // Of requests that are under way, and of replies that the guest has not read.
  static constexpr size_t kMaxFetchBytes = size_t{256} << 20U;

  NetworkService(EventLoop& loop, Network& network, NetworkGate& gate);
  ~NetworkService();

  // For a fresh cell that runs Linux programs: tells it which authorities to trust.
  Status Prepare(Cell& cell);

  // What the policy forbids outright is denied before these return, so that the denial reaches the
  // run that caused it. A failure is a violation of the protocol.
  void Fetch(Message request, Cell& cell);
  Status Connect(const Message& request, Cell& cell);
  Status NoteDropped(const Message& report);

  void CancelFetches();
  // Comes before the cell is destroyed.
  void CancelAll();

 private:
  Task<Status> ServeFetch(Message request, Cell& cell);

  EventLoop& loop_;
  NetworkGate& gate_;
  Egress egress_;
  size_t fetch_bytes_ = 0;
  // Each is made at its first use.
  std::unique_ptr<TaskSet> fetches_;
  std::unique_ptr<TaskSet> connections_;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_NETWORK_SERVICE_H_
