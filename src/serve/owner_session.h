// Serves one owner (the Python SDK, or the C++ API), in the packets of docs/protocols.md.
#ifndef STOCKADE_SERVE_OWNER_SESSION_H_
#define STOCKADE_SERVE_OWNER_SESSION_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/lifetime.h"
#include "base/waiting.h"
#include "serve/venue.h"
#include "wire/packet.h"

namespace stockade {

// Destroying it closes its sandboxes, and sends nothing more.
class OwnerSession {
 public:
  // It must not call the session.
  using Send = std::function<void(const Json& head, std::string_view body)>;

  // The venue must outlive it.
  OwnerSession(EventLoop& loop, Venue& venue, Send send)
      : loop_(loop), venue_(venue), send_(std::move(send)), tasks_(loop) {}

  void Receive(Packet packet);
  // Answers a request that is not passed to Receive.
  void Refuse(int64_t id, const Failure& why) { AnswerStatus(id, why); }

 private:
  struct Opening {
    Signal changed;
    bool closed = false;
    std::vector<Packet> early;  // Requests that have not waited for the answer.
  };

  // A failure is the request's answer. Otherwise the request has been, or will be, answered.
  Status Handle(int64_t id, Packet packet);
  Status HandleFor(Sandbox& sandbox, int64_t id, Packet packet);
  bool Forget(int64_t number);
  Failure WhyAbsent(int64_t number) const;
  Task<Status> Check(int64_t id, std::string source);
  Task<Status> Open(int64_t id, int64_t number, Packet packet);
  Task<Status> WritePrompt(int64_t id, std::shared_ptr<const Sandbox> sandbox, Language language);
  Status Submit(Sandbox& sandbox, int64_t id, const Packet& packet);
  Owner CallbacksFor(int64_t sandbox, const Json& options);

  void Answer(int64_t id, Json result = {}, std::string_view body = {});
  void AnswerStatus(int64_t id, const Status& status);

  EventLoop& loop_;
  Venue& venue_;
  Send send_;
  std::map<int64_t, std::shared_ptr<Sandbox>> sandboxes_;
  std::map<int64_t, Opening> opening_;
  std::map<int64_t, Failure> failed_;  // Opens that asked for no answer, until they are closed.
  TaskSet tasks_;
  Lifetime lifetime_;
};

}  // namespace stockade

#endif  // STOCKADE_SERVE_OWNER_SESSION_H_
