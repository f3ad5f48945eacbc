#ifndef STOCKADE_EGRESS_HTTP_GUEST_H_
#define STOCKADE_EGRESS_HTTP_GUEST_H_

#include <optional>
#include <string>
#include <string_view>

#include "egress/exchange.h"
#include "egress/http_reader.h"

namespace stockade {

// A guest's connection, on which it speaks HTTP.
class HttpGuest : public Requester {
 public:
  // `target` names the connection in denials, until a request names another.
  HttpGuest(EgressContext& context, BufferedStream& stream, std::string target)
      : context_(context), stream_(stream), reader_(stream), target_(std::move(target)) {}

  void SetTarget(std::string target) { target_ = std::move(target); }

  // Nothing, once the connection has ended in good order.
  Task<Result<std::optional<HttpHead>>> NextRequest();
  // Tells the guest of the failure, unless a reply is under way, and gives the failure back.
  Task<Status> Refuse(Failure failure);

  Task<Status> InviteBody() override;
  Task<Result<std::string>> ReadBody() override;
  Task<Status> UntilClosed() override;
  bool TakesCodings() const override { return true; }
  void BeginReply(HttpHead head, bool has_body) override;
  Task<Status> WriteReply(std::string_view bytes, bool last) override;
  BufferedStream* Upgradable() override { return &stream_; }

 private:
  struct Turn {
    bool head_only = false;
    bool old_version = false;
    bool keep_alive = true;
    bool awaits_continue = false;
    bool chunked = false;  // The reply.
    bool replying = false;
    bool upgraded = false;
    std::string unsent;
  };

  Task<Result<bool>> AwaitRequest();

  EgressContext& context_;
  BufferedStream& stream_;
  HttpReader reader_;
  std::string target_;
  Turn turn_;
};

// Ends this side, and reads on for a moment: a reset could overtake the last words.
Task<Status> CloseGently(EgressContext& context, Stream& guest, std::string last_words);

// Whether a failure is that of Within.
inline bool IsTimeOut(const Failure& failure) { return failure.message.ends_with(" timed out"); }

// Reads from a guest, and denies what is malformed or late.
template <typename T>
Task<Result<T>> InTime(EgressContext& context, std::string target, const char* what, Duration limit,
                       Task<Result<T>> reading) {
  Result<T> got = co_await Within(context.loop, limit, what, std::move(reading));
  if (got.ok() || (got.failure().code != ErrorCode::kInvalid && !IsTimeOut(got.failure()))) {
    co_return got;
  }
  co_return DenyMalformed(context.gate, target, got.failure());
}

}  // namespace stockade

#endif  // STOCKADE_EGRESS_HTTP_GUEST_H_
