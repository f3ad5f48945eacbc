// Serves one owner (the Python SDK, or the C++ API) over a socket: see docs/protocols.md.
#ifndef STOCKADE_SERVE_OWNER_SESSION_H_
#define STOCKADE_SERVE_OWNER_SESSION_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/connection.h"
#include "base/event_loop.h"
#include "base/fd.h"
#include "sandbox/supervisor.h"
#include "serve/owner_profiles.h"
#include "serve/owner_surroundings.h"
#include "serve/sandbox_prompt.h"
#include "wire/packet.h"

namespace stockade {

// The loop must not run again once the session is destroyed.
class OwnerSession {
 public:
  // `on_end` is called when the owner has gone, or has sent what cannot be read.
  OwnerSession(EventLoop& loop, Supervisor& supervisor, Fd socket,
               std::function<void(Status)> on_end);

 private:
  void OnData(std::string_view bytes);
  // A failure is the request's answer. Otherwise the request has been, or will be, answered.
  Status Handle(int64_t id, Packet packet);
  // For `check` and `open`, which may have to wait for a package client.
  void HandlePolicy(int64_t id, const Packet& packet);
  Status Check(int64_t id, const Packet& packet);
  Status HandleFor(Sandbox& sandbox, int64_t id, Packet packet);
  Status Open(int64_t id, const Packet& packet);
  Status OpenWith(const Equipment& equipment, int64_t id, const Json& head);
  Status Submit(Sandbox& sandbox, int64_t id, const Packet& packet);
  void Forget(int64_t sandbox);
  Owner CallbacksFor(int64_t sandbox, const Json& options);

  void Answer(int64_t id, Json result = {}, std::string_view body = {});
  void AnswerStatus(int64_t id, const Status& status);
  void Send(const Json& head, std::string_view body = {});

  Supervisor& supervisor_;
  std::function<void(Status)> on_end_;
  PacketReader reader_;
  Connection connection_;
  std::map<int64_t, std::unique_ptr<Sandbox>> sandboxes_;
  std::set<int64_t> awaited_;  // Sandboxes whose policy waits for a package client or a server.
  OwnerSurroundings surroundings_;
  OwnerProfiles profiles_;
  std::map<int64_t, SandboxPrompt> prompts_;  // By request.
};

}  // namespace stockade

#endif  // STOCKADE_SERVE_OWNER_SESSION_H_
