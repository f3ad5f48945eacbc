#include "egress/postgres/requests.h"

#include <algorithm>

#include "base/text.h"
#include "base/waiting.h"
#include "egress/network.h"
#include "egress/postgres/checker.h"
#include "egress/postgres/sql_tree.h"
#include "egress/postgres/stand_in.h"

namespace stockade::postgres {
namespace {

enum Kind : char {
  kBind = 'B',
  kClose = 'C',
  kCopyData = 'd',
  kCopyDone = 'c',
  kCopyFail = 'f',
  kDescribe = 'D',
  kExecute = 'E',
  kFlush = 'H',
  kFunctionCall = 'F',
  kParse = 'P',
  kQuery = 'Q',
  kSync = 'S',
  kTerminate = 'X',
};

constexpr size_t kMaxNames = 1 << 10;
constexpr size_t kMaxBody = 1 << 30;  // The server's own limit.
constexpr size_t kMaxUnsent = 64 << 10;

// How much of a body is read before it is judged. The rest can only be values.
Result<size_t> SizeToRead(const Head& head) {
  const auto within = [&head](size_t most, size_t read) -> Result<size_t> {
    if (head.size > most) return Malformed("a message is too long for its kind");
    return std::min(head.size, read);
  };
  switch (head.kind) {
    case kQuery:
    case kParse:
      return within(kMaxBody, kMaxSql + kMaxNames);
    case kBind:
      return within(kMaxBody, kMaxNames);
    case kClose:
    case kDescribe:
    case kExecute:
      return within(kMaxNames, 0);
    case kCopyData:
    case kCopyDone:
    case kCopyFail:
    case kFunctionCall:
      return within(kMaxBody, 0);
    case kFlush:
    case kSync:
    case kTerminate:
      return within(0, 0);
    default:
      return Malformed("a message is of an unknown kind");
  }
}

// A denial is told to the guest, and the session goes on. Any other failure ends it.
Result<std::optional<Complaint>> RulingOf(const Status& status,
                                          Complaint complaint = {kNotAllowed}) {
  if (status.ok()) return std::nullopt;
  if (status.failure().code != ErrorCode::kDenied) return status.failure();
  complaint.message = status.failure().message;
  return complaint;
}

}  // namespace

Task<Status> Requests::Relay() {
  while (true) {
    if (guest_.buffered().empty()) {
      STOCKADE_CO_CHECK(co_await Flush());
      STOCKADE_CO_TRY(const bool more, co_await guest_.Fill());
      if (!more) co_return Status();
    }
    STOCKADE_CO_CHECK(co_await Need(kHeadSize));
    STOCKADE_CO_TRY(const Head head, ParseHead(guest_.buffered()));
    guest_.Skip(kHeadSize);
    STOCKADE_CO_CHECK(co_await Serve(head));
    if (head.kind == kTerminate) co_return co_await Flush();
    // One read may hold thousands of messages.
    co_await Yield(context_.loop);
  }
}

Task<Status> Requests::Serve(Head head) {
  STOCKADE_CO_TRY(const size_t size, SizeToRead(head));
  if (head.kind == kSync || head.kind == kTerminate) skipping_ = false;
  // A client may send COPY's data before it learns of the denial.
  if (skipping_ || head.kind == kCopyData || head.kind == kCopyDone || head.kind == kCopyFail) {
    co_return co_await Move(head.size, false);
  }

  STOCKADE_CO_CHECK(co_await Need(size));
  STOCKADE_CO_TRY(const std::optional<Complaint> complaint,
                  co_await Judge(head, guest_.buffered().substr(0, size)));
  if (!complaint) {
    unsent_ += Concat(head.kind, Int32(head.size + 4));
  } else if (head.kind == kQuery || head.kind == kFunctionCall) {
    unsent_ += Frame(kQuery, Terminated(StandInFor(*complaint)));
  } else {
    // With a name, so that the unnamed statement survives.
    unsent_ += Frame(
        kParse, Concat(Terminated("stockade"), Terminated(StandInFor(*complaint)), '\0', '\0'));
    skipping_ = true;
  }
  co_return co_await Move(head.size, !complaint);
}

Task<Requests::Ruling> Requests::Judge(Head head, std::string_view start) {
  if (head.kind == kFunctionCall) {
    co_return RulingOf(context_.gate.DenyQuery(
        grant_, "", "the fast-path function call, which large objects use, is not allowed"));
  }
  if (head.kind == kBind) co_return JudgeBind(head, start);
  if (head.kind != kQuery && head.kind != kParse) {
    co_return head.size == 0 ? RulingOf({})
                             : RulingOf(context_.gate.AdmitUpload(grant_, head.size));
  }

  const bool whole = start.size() == head.size;
  const std::optional<std::string_view> name = head.kind == kParse ? TakeText(start) : "";
  std::optional<std::string_view> sql = TakeText(start);
  const bool has_more = sql && (!whole || !start.empty());
  if (!sql && !whole && start.size() > kMaxSql) sql = start;  // The checker refuses its length.
  if (!name || !sql || name->size() > kMaxNames || (head.kind == kQuery && has_more)) {
    co_return Malformed("a statement's message is not valid");
  }
  const std::string statement(*name);
  std::string text(*sql);
  std::string logged = name->empty() ? text : Concat("PREPARE ", *name, " AS ", text);
  Ruling ruling = co_await JudgeSql(std::move(text), std::move(logged), head.size);
  // One that was denied has paid for no run, and an older statement may have its name.
  if (head.kind == kParse) {
    just_parsed_ = ruling.ok() && !*ruling ? std::optional(statement) : std::nullopt;
  }
  co_return ruling;
}

Task<Requests::Ruling> Requests::JudgeSql(std::string sql, std::string logged, size_t upload) {
  const bool quick = sql.size() <= kMaxQuickSql;
  const auto verdict = std::make_shared<std::optional<Refusal>>();
  HelperThread::Work check = [sql = std::move(sql), vocabulary = vocabulary_, verdict] {
    *verdict = CheckSql(sql, *vocabulary);
  };
  if (quick) {
    check();
  } else {
    STOCKADE_CO_CHECK(co_await context_.network.helper().Run(&context_, std::move(check)));
  }

  if (const std::optional<Refusal>& refusal = *verdict) {
    co_return RulingOf(
        context_.gate.DenyQuery(grant_, logged, refusal->complaint.message, refusal->function),
        refusal->complaint);
  }
  const Status room = context_.gate.AdmitUpload(grant_, upload);
  co_return RulingOf(room.ok() ? context_.gate.AdmitQuery(grant_, logged) : room);
}

// Each run of a prepared statement is a query, for the log and for the budgets.
Requests::Ruling Requests::JudgeBind(Head head, std::string_view start) {
  const auto portal = TakeText(start);
  const auto name = TakeText(start);
  if (!portal || !name) return Malformed("a Bind message is not valid");
  const Status room = context_.gate.AdmitUpload(grant_, head.size);
  if (!room.ok() || std::exchange(just_parsed_, std::nullopt) == *name) return RulingOf(room);
  return RulingOf(context_.gate.AdmitQuery(grant_, Trim(Concat("EXECUTE ", *name))));
}

Task<Status> Requests::Move(size_t size, bool send) {
  while (size > 0) {
    STOCKADE_CO_CHECK(co_await Need(1));
    const std::string_view piece = guest_.buffered().substr(0, size);
    if (send) unsent_ += piece;
    guest_.Skip(piece.size());
    size -= piece.size();
  }
  if (unsent_.size() > kMaxUnsent) co_return co_await Flush();
  co_return Status();
}

Task<Status> Requests::Need(size_t size) {
  if (guest_.buffered().size() >= size) co_return Status();
  STOCKADE_CO_CHECK(co_await Flush());
  co_return co_await Within(context_.loop, context_.idle, "the rest of a message",
                            guest_.Need(size));
}

Task<Status> Requests::Flush() {
  const std::string bytes = std::exchange(unsent_, {});
  if (bytes.empty()) co_return Status();
  co_return co_await server_.Write(bytes);
}

}  // namespace stockade::postgres
