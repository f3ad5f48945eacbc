#include "egress/postgres/session.h"

#include <optional>

#include "base/text.h"
#include "base/waiting.h"
#include "egress/postgres/greeting.h"
#include "egress/postgres/login.h"
#include "egress/postgres/replies.h"
#include "egress/postgres/requests.h"

namespace stockade::postgres {
namespace {

constexpr Duration kFarewellLimit = std::chrono::seconds(5);

class Session {
 public:
  Session(Context& context, std::string database, std::unique_ptr<Stream> guest)
      : context_(context), database_(std::move(database)), guest_(std::move(guest)) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() {
    if (listed_) context_.sessions.erase(*listed_);
  }

  Task<Status> Run(Status room) {
    Status outcome = co_await Converse(std::move(room));
    if (!outcome.ok()) outcome = Report(outcome.failure());
    if (!replies_ || replies_->between_messages()) {
      (void)co_await Within(context_.loop, kFarewellLimit, "closing", SayFarewell(outcome));
    }
    co_return outcome;
  }

 private:
  Task<Status> Converse(Status room) {
    STOCKADE_CO_TRY(const Greeting greeting, co_await Within(context_.loop, context_.opening,
                                                             "starting up", ReadGreeting(guest_)));
    STOCKADE_CO_CHECK(room);
    if (!greeting.cancel_key.empty()) co_return co_await Cancel(greeting.cancel_key);
    if (!greeting.forbidden.empty()) {
      co_return context_.gate.Deny(
          DenialKind::kDatabase, database_, Concat("databases.", database_, ".access"),
          Concat("the start-up parameter ", greeting.forbidden, " is not allowed"));
    }
    STOCKADE_CO_TRY(grant_, context_.gate.AdmitSession(database_));
    STOCKADE_CO_CHECK(context_.gate.AdmitUpload(*grant_, greeting.settings.size()));
    grant_->OnForbidden([this](const Failure& failure) {
      forbidden_ = failure;
      changed_.Notify();
    });
    co_return co_await First(context_.loop, Attend(greeting.settings), UntilForbidden());
  }

  Task<Status> Cancel(const std::string& key) {
    if (!context_.sessions.contains({database_, key})) {
      co_return Malformed("the sandbox has no such session to cancel");
    }
    STOCKADE_CO_TRY(grant_, context_.gate.AdmitSession(database_));
    co_return co_await Within(context_.loop, context_.opening, "cancelling",
                              SendCancel(context_, *grant_, key));
  }

  Task<Status> Attend(std::string_view settings) {
    const Duration limit = grant_->database().url.connect_timeout.value_or(context_.opening);
    Result<Login> login =
        co_await Within(context_.loop, limit, "the login", LogIn(context_, *grant_, settings));
    if (!login.ok()) {
      co_return Failure{ErrorCode::kNetwork, Concat("cannot connect to the database ", database_,
                                                    ": ", login.failure().message)};
    }
    server_ = std::move(login->server);
    listed_ = context_.sessions.emplace(database_, login->cancel_key);
    STOCKADE_CO_CHECK(co_await guest_.Write(login->welcome));
    replies_.emplace(*server_, guest_, *grant_);
    co_return co_await First(context_.loop, replies_->Relay(), RelayRequests(login->vocabulary));
  }

  // Never succeeds: when the guest has finished, it is for the server to hang up.
  Task<Status> RelayRequests(std::shared_ptr<const Vocabulary> vocabulary) {
    Requests requests(context_, guest_, *server_, *grant_, std::move(vocabulary));
    STOCKADE_CO_CHECK(co_await requests.Relay());
    (void)co_await server_->Finish();
    const Failure late{ErrorCode::kNetwork, "the guest left during a query"};
    co_return co_await FailAfter<std::monostate>(context_.loop, context_.opening, late);
  }

  Task<Status> UntilForbidden() {
    while (!forbidden_) co_await changed_.Wait();
    co_return *forbidden_;
  }

  // Logs what the gate has not, and gives what the guest may know.
  Failure Report(Failure failure) {
    failure.message = context_.gate.NewRedactor().Redact(std::move(failure.message));
    if (failure.code == ErrorCode::kProtocol) {
      return context_.gate.Deny(DenialKind::kDatabase, database_, "protocol", failure.message);
    }
    if (grant_) grant_->NoteError(failure.message);
    return failure;
  }

  Task<Status> SayFarewell(Status outcome) {
    server_.reset();
    if (!outcome.ok()) {
      const bool denied = outcome.failure().code == ErrorCode::kDenied;
      const std::string error =
          FrameError("FATAL", {denied ? kNotAllowed : "08006", outcome.failure().message});
      STOCKADE_CO_CHECK(co_await guest_.Write(error));
    }
    co_return co_await guest_.Finish();
  }

  Context& context_;
  std::string database_;
  BufferedStream guest_;
  Signal changed_{context_.loop};
  std::optional<Failure> forbidden_;
  std::optional<SessionGrant> grant_;
  std::unique_ptr<BufferedStream> server_;
  std::optional<Replies> replies_;
  std::optional<decltype(Context::sessions)::iterator> listed_;
};

}  // namespace

Task<Status> Serve(Context& context, std::string database, std::unique_ptr<Stream> guest,
                   Status room) {
  Session session(context, std::move(database), std::move(guest));
  co_return co_await session.Run(std::move(room));
}

}  // namespace stockade::postgres
