#include "egress/route.h"

#include <utility>

#include "base/text.h"

namespace stockade {
namespace {

constexpr size_t kMaxQuoted = 100;

}  // namespace

Failure DenyMalformed(NetworkGate& gate, std::string_view target, const Failure& fault) {
  Failure denial = gate.Deny(DenialKind::kNetwork, target, "protocol", fault.message);
  if (denial.code == ErrorCode::kDenied) denial.code = ErrorCode::kInvalid;
  return denial;
}

Result<std::unique_ptr<Route>> Route::Admit(EventLoop& loop, NetworkGate& gate,
                                            const Endpoint& endpoint) {
  STOCKADE_TRY(ConnectionGrant grant, gate.AdmitConnection(endpoint));
  return std::make_unique<Route>(loop, gate, std::move(grant));
}

Route::Route(EventLoop& loop, NetworkGate& gate, ConnectionGrant grant)
    : loop_(loop), gate_(gate), marked_(loop), grant_(std::move(grant)) {
  grant_.OnForbidden([this](const Failure& failure) {
    forbidden_ = failure;
    marked_.Notify();
  });
}

Task<Status> Route::Guard(Task<Status> work) {
  Status outcome = co_await First(loop_, UntilForbidden(), std::move(work));
  if (!outcome.ok()) grant_.NoteError(outcome.failure().message);
  co_return outcome;
}

Task<Status> Route::UntilForbidden() {
  while (!forbidden_) co_await marked_.Wait();
  co_return *forbidden_;
}

Status Route::CheckClaim(std::string_view what, std::string_view authority) {
  const Result<Endpoint> claimed = Endpoint::Parse(authority, endpoint().port);
  if (claimed.ok() && claimed->port == endpoint().port) {
    if (claimed->host == endpoint().host) return {};
    if (IsLocalhost(claimed->host) && IsLocalhost(endpoint().host)) return {};
  }
  return Deny("host_mismatch", Concat(what, " names another host, \"",
                                      EscapeForTerminal(Abbreviate(authority, kMaxQuoted)), '"'));
}

Failure Route::Deny(std::string_view rule, std::string_view reason) {
  return gate_.Deny(DenialKind::kNetwork, endpoint().ToString(), rule, reason);
}

std::optional<std::string> Route::NarrowingRule() const {
  for (const NetworkRule* rule : gate_.policy().AllRules()) {
    if (!rule->Restricts(endpoint())) continue;
    if (!rule->methods.empty()) return rule->allowance.rule + ".methods";
    if (!rule->paths.empty()) return rule->allowance.rule + ".paths";
  }
  return std::nullopt;
}

}  // namespace stockade
