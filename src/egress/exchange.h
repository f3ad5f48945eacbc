// The one path that every HTTP request takes, whether it came on a connection or as a Fetch.
#ifndef STOCKADE_EGRESS_EXCHANGE_H_
#define STOCKADE_EGRESS_EXCHANGE_H_

#include <string>
#include <string_view>

#include "egress/context.h"
#include "egress/http_message.h"
#include "egress/route.h"

namespace stockade {

// The guest's side of one request.
class Requester {
 public:
  virtual ~Requester() = default;

  // Called once the request is admitted and the server reached.
  virtual Task<Status> InviteBody() { co_return Status(); }
  // The next part of the request's body; empty at its end.
  virtual Task<Result<std::string>> ReadBody() = 0;
  // After the body. It ends if the guest closes the connection, or its own direction of that.
  virtual Task<Status> UntilClosed() = 0;

  // Whether it can take a body with a content coding.
  virtual bool TakesCodings() const = 0;
  // The head has no hop headers, and need not go out before the first write. Its length is that of
  // a body even where none follows.
  virtual void BeginReply(HttpHead head, bool has_body) = 0;
  virtual Task<Status> WriteReply(std::string_view bytes, bool last) = 0;
  // After a reply with status 101, the connection that goes on in the new protocol.
  virtual BufferedStream* Upgradable() { return nullptr; }
};

// Judges the request, writes it anew, and passes the reply on. `url` has the route's endpoint.
Task<Status> Exchange(EgressContext& context, Route& route, HttpUrl url, HttpHead request,
                      Requester& guest);

// What a guest is told. A denial's message is complete; others get the target, and are redacted.
std::string Explain(NetworkGate& gate, std::string_view target, const Failure& failure);

}  // namespace stockade

#endif  // STOCKADE_EGRESS_EXCHANGE_H_
