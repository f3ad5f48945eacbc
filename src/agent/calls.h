// Relays the tool calls and fetches of runners and of `tool`, under ids of the agent's own.
#ifndef STOCKADE_AGENT_CALLS_H_
#define STOCKADE_AGENT_CALLS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "agent/conduit.h"
#include "agent/guest_message.h"
#include "agent/settings.h"
#include "agent/uplink.h"

namespace stockade::agent {

void SendTo(Conduit& socket, Message message, Conduit::OnWritten done = nullptr);

class Calls {
 public:
  Calls(EventLoop& loop, Uplink& uplink, const Settings& settings)
      : loop_(loop), uplink_(uplink), settings_(settings), retry_(loop) {}

  // Lets `tool` connect.
  Status Listen();

  void BeginRun();
  // Whoever still waits is told so, but for `runner`, which knows that its run has ended.
  void EndRun(const Conduit* runner);
  bool saw_denial() const { return saw_denial_; }

  void Relay(const std::shared_ptr<Conduit>& caller, Message call);
  void OnReply(Message reply);

 private:
  struct Waiting {
    std::weak_ptr<Conduit> caller;
    uint32_t id = 0;
  };
  struct Client {
    std::shared_ptr<Conduit> socket;
    MessageReader reader{kMaxMessageFromGuest};
  };

  void Accept();
  // False once the client has gone, or has sent what it must not.
  bool Serve(Client& client, std::string_view bytes);

  EventLoop& loop_;
  Uplink& uplink_;
  const Settings& settings_;
  Fd listener_;
  std::optional<Watch> watch_;
  Timer retry_;
  std::map<int, Client> clients_;
  std::map<uint32_t, Waiting> waiting_;
  uint32_t last_id_ = 0;
  bool in_run_ = false;
  bool saw_denial_ = false;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_CALLS_H_
