// One request to a server, and its reply. A client that is slow to send or to read is cut off.
#ifndef STOCKADE_HTTP_EXCHANGE_H_
#define STOCKADE_HTTP_EXCHANGE_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/waiting.h"
#include "egress/http_reader.h"

namespace stockade::http {

struct Reply {
  int status = 200;
  std::string type;
  std::string body;
  HttpHeaders headers;
  // In place of the body: gives its pieces, and then an empty one. A failure breaks the connection.
  std::function<Task<Result<std::string>>()> more;
  // After 101, it has the connection to itself.
  std::function<Task<Status>(Stream&)> take_over;
};

Reply JsonReply(const Json& body, int status = 200);
int StatusFor(ErrorCode code);
// {"error": {"code", "message"}}
Reply Refusal(const Failure& why);

// Fails if the peer takes nothing for 30 seconds.
Task<Status> WriteSteadily(EventLoop& loop, Stream& stream, std::string_view bytes);
// The value of a name in "a=1&b=2". Those of a repeated name are joined by commas.
std::optional<std::string> FindInQuery(std::string_view query, std::string_view name);

class Exchange {
 public:
  Exchange(EventLoop& loop, BufferedStream& stream, HttpReader& reader, HttpHead head);

  const HttpHead& head() const { return head_; }
  // By its name in lower case. Empty if it is absent.
  std::string_view Header(std::string_view name) const;
  // The path's names, decoded.
  std::vector<std::string> Segments() const;
  std::optional<std::string> Query(std::string_view name) const;

  // The next part of the body, or an empty one at its end. Fails with kTimeout if it comes too
  // slowly.
  Task<Result<std::string>> ReadPart();
  // Fails with kTooLarge beyond `limit`. `hold` is told how much it has so far, and may refuse.
  Task<Result<std::string>> ReadBody(size_t limit, std::function<Status(size_t)> hold);

  // Keeps the thing until the reply has been sent.
  void Hold(std::shared_ptr<void> thing) { held_.push_back(std::move(thing)); }

  // For a known sender: until the reply has been sent, the connection makes way for no other.
  void Protect() { is_protected_ = true; }

  // For the listener.
  bool is_protected() const { return is_protected_; }
  Task<Status> Send(Reply reply);
  // Fails once the client has closed its side, and never ends otherwise.
  Task<Status> UntilGone();
  bool keeps_alive() const { return keeps_alive_; }

  ~Exchange();

 private:
  Task<Status> Pour(const Reply& reply);

  EventLoop& loop_;
  BufferedStream& stream_;
  HttpReader& reader_;
  HttpHead head_;
  bool keeps_alive_;
  bool awaits_continue_;
  bool is_protected_ = false;
  Duration patience_;
  Signal body_read_;
  std::vector<std::shared_ptr<void>> held_;
};

}  // namespace stockade::http

#endif  // STOCKADE_HTTP_EXCHANGE_H_
