#include "egress/postgres/replies.h"

#include "base/text.h"
#include "egress/postgres/message.h"
#include "egress/postgres/settings.h"
#include "egress/postgres/stand_in.h"

namespace stockade::postgres {
namespace {

// No error about a stand-in is longer, nor any report of a pinned setting.
constexpr size_t kMaxInspected = 8 << 10;

// A view or an allowed function can change a setting where the checker does not see it.
Status CheckReport(std::string_view body) {
  const std::string_view name = TakeText(body).value_or("");
  if (!IsPinned(name) || ChangesNothing(name, TakeText(body).value_or(""))) return {};
  return Failure{ErrorCode::kNetwork, Concat("the session was ended, because ", name, " changed")};
}

}  // namespace

Task<Status> Replies::Relay() {
  while (true) {
    STOCKADE_CO_TRY(const std::string bytes, Gather());
    if (!bytes.empty()) {
      grant_.CountDownload(bytes.size());
      between_messages_ = false;
      STOCKADE_CO_CHECK(co_await guest_.Write(bytes));
      between_messages_ = unsent_ == 0;
    }
    STOCKADE_CO_TRY(const bool more, co_await server_.Fill());
    if (!more) co_return Status();
  }
}

Result<std::string> Replies::Gather() {
  std::string out;
  while (true) {
    const std::string_view passing = server_.buffered().substr(0, unsent_);
    out += passing;
    server_.Skip(passing.size());
    unsent_ -= passing.size();

    const std::string_view rest = server_.buffered();
    if (rest.size() < kHeadSize) return out;
    const Result<Head> head = ParseHead(rest);
    if (!head.ok()) return Failure{ErrorCode::kNetwork, "the server's message is not valid"};
    const size_t size = kHeadSize + head->size;
    if ((head->kind == 'E' || head->kind == 'S') && size <= kMaxInspected) {
      if (rest.size() < size) return out;
      const std::string_view body = rest.substr(kHeadSize, head->size);
      if (head->kind == 'S') {
        STOCKADE_CHECK(CheckReport(body));
      } else if (const std::optional<Complaint> complaint = ComplaintIn(body)) {
        out += FrameError("ERROR", *complaint);
        server_.Skip(size);
        continue;
      }
    }
    unsent_ = size;
  }
}

}  // namespace stockade::postgres
