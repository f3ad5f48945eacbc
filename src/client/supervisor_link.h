// This process's one supervisor, shared by all its threads and sandboxes.
#ifndef STOCKADE_CLIENT_SUPERVISOR_LINK_H_
#define STOCKADE_CLIENT_SUPERVISOR_LINK_H_

#include <sys/types.h>

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "base/child_process.h"
#include "base/fd.h"
#include "base/json.h"
#include "stockade/stockade.h"
#include "wire/packet.h"

namespace stockade::v1::detail {

class SupervisorLink {
 public:
  // Starts a supervisor at first use, after the last one has ended, and in a forked process.
  static std::shared_ptr<SupervisorLink> Get();

  SupervisorLink(Fd socket, ChildProcess process);

  // Waits for the answer, and throws the public exception if that is an error. Meanwhile the
  // request's notices go to `on_notice`, on this thread.
  Packet Request(Json head, std::string_view body = {},
                 const std::function<void(Packet)>& on_notice = {});
  // Is dropped if the supervisor has ended, which Request reports.
  void Notify(const Json& head, std::string_view body = {});

  int64_t NextNumber();
  // False in a forked copy, where the socket is the parent's and the locks may be held for good.
  bool BelongsToThisProcess() const;

 private:
  struct Mailbox {
    std::deque<Packet> packets;
    std::condition_variable changed;
  };

  void ReadUntilEnd();
  void Deliver(Packet packet);
  Packet Take(Mailbox& mailbox);
  bool ended();

  const pid_t owner_;
  const Fd socket_;
  ChildProcess process_;  // Used by the reading thread alone.
  std::mutex sending_;

  std::mutex mutex_;  // Guards what follows.
  int64_t last_number_ = 0;
  std::map<int64_t, Mailbox*> mailboxes_;
  std::string ending_;  // How the supervisor ended; empty while it runs.
};

}  // namespace stockade::v1::detail

#endif  // STOCKADE_CLIENT_SUPERVISOR_LINK_H_
