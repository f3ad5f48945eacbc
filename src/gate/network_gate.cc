#include "gate/network_gate.h"

#include <algorithm>

#include "base/text.h"
#include "gate/ledger.h"
#include "gate/passage.h"
#include "gate/recorder.h"
#include "gate/sha256.h"

namespace stockade {
namespace {

constexpr size_t kMaxLoggedName = 300;
constexpr size_t kMaxLoggedText = 4096;
constexpr size_t kMaxLoggedSql = size_t{64} << 10U;
constexpr size_t kMaxLoggedAddresses = 16;

std::shared_ptr<const NetworkPolicy> OrNothing(std::shared_ptr<const NetworkPolicy> policy) {
  static const auto kNothing = std::make_shared<const NetworkPolicy>();
  if (policy == nullptr) return kNothing;
  return policy;
}

Json::Object DescribeRequest(std::string_view method, const RequestPath& path, bool tls) {
  Json::Object details = {{"scheme", tls ? "https" : "http"},
                          {"method", Abbreviate(method, kMaxLoggedName)},
                          {"path", Abbreviate(path.path(), kMaxLoggedText)}};
  if (!path.query().empty())
    details.emplace_back("query", Abbreviate(path.query(), kMaxLoggedText));
  return details;
}

Json::Object DescribeSql(std::string_view sql) {
  Json::Object details = {{"sql", Abbreviate(sql, kMaxLoggedSql)}};
  if (sql.size() > kMaxLoggedSql) {
    details.emplace_back("sql_size", sql.size());
    details.emplace_back("sql_sha256", Sha256(sql));
  }
  return details;
}

// In the words that drivers use.
bool EndsTransaction(std::string_view sql) {
  sql = Trim(sql);
  if (sql.ends_with(';')) sql.remove_suffix(1);
  return sql.size() <= sizeof "rollback" &&
         (ToLower(sql) == "commit" || ToLower(sql) == "rollback");
}

}  // namespace

NetworkGate::NetworkGate(std::shared_ptr<const NetworkPolicy> policy,
                         std::shared_ptr<Ledger> ledger, Recorder& recorder, const Clock& clock)
    : policy_(OrNothing(std::move(policy))),
      ledger_(std::move(ledger)),
      recorder_(recorder),
      clock_(clock) {
  if (!policy_->secrets.empty()) recorder_.Hide({policy_, &policy_->secrets});
}

NetworkGate::~NetworkGate() = default;

Redactor NetworkGate::NewRedactor(const ConnectionGrant& connection) const {
  return {policy_->secrets, connection.passage().destination->Secrets()};
}

Result<ConnectionGrant> NetworkGate::AdmitConnection(const Endpoint& endpoint) {
  auto passage = std::make_unique<Passage>(*this, DenialKind::kNetwork, endpoint.ToString());
  passage->destination = std::make_unique<Destination>(*policy_, endpoint);
  const Destination& destination = *passage->destination;
  passage->allowances = {&policy_->allowance};
  if (policy_->narrower) passage->allowances.push_back(&policy_->narrower->allowance);
  for (const NetworkRule* rule : destination.rules()) {
    passage->allowances.push_back(&rule->allowance);
  }

  if (auto objection = destination.CheckEndpoint()) return Refuse(*passage, *objection);
  STOCKADE_CHECK(Open(*passage));
  // A tunnel's requests go unseen, so it counts as one.
  passage->prepaid = !destination.ReadsRequests();
  if (passage->prepaid) Charge(*passage);
  return ConnectionGrant(std::move(passage));
}

Result<AddressGrant> NetworkGate::AdmitAddress(ConnectionGrant& connection,
                                               const IpAddress& address,
                                               std::span<const IpAddress> own) {
  Passage& passage = *connection.passage_;
  if (passage.forbidden) return *passage.forbidden;
  if (auto objection = passage.destination->CheckAddress(address, own)) {
    return Refuse(passage, *objection, {{"address", address.ToString()}});
  }
  if (passage.addresses.size() < kMaxLoggedAddresses) {
    passage.addresses.push_back(address.ToString());
  }
  return AddressGrant(address, connection.endpoint().port);
}

Result<RequestGrant> NetworkGate::AdmitRequest(ConnectionGrant& connection, std::string_view method,
                                               const RequestPath& path, bool tls) {
  Passage& passage = *connection.passage_;
  if (passage.forbidden) return *passage.forbidden;
  Json::Object details = DescribeRequest(method, path, tls);
  std::optional<Objection> objection = passage.destination->CheckRequest(method, path, tls);
  if (!objection && !passage.prepaid) objection = CheckAllowances(passage);
  if (objection) return Refuse(passage, *objection, std::move(details));

  HttpHeaders headers = passage.destination->HeadersFor(method, path, tls);
  Json::Array names;
  for (const auto& [name, value] : headers) names.emplace_back(name);
  if (!names.empty()) details.emplace_back("added_headers", std::move(names));
  details.emplace(details.begin(), "request", ++passage.requests);
  STOCKADE_CHECK(Record(passage, "request", std::move(details)));
  if (!std::exchange(passage.prepaid, false)) Charge(passage);
  passage.before_request = passage.total;
  return RequestGrant(passage.requests, std::move(headers));
}

Status NetworkGate::FinishRequest(ConnectionGrant& connection, RequestGrant request, int status,
                                  std::string_view error) {
  const Passage& passage = *connection.passage_;
  Json::Object details = {{"request", request.number_},
                          {"status", status == 0 ? Json() : Json(status)},
                          {"sent", passage.total.sent - passage.before_request.sent},
                          {"received", passage.total.received - passage.before_request.received}};
  if (!error.empty()) details.emplace_back("error", Abbreviate(error, kMaxLoggedText));
  return Record(passage, "response", std::move(details));
}

Status NetworkGate::AdmitUpload(OpenGrant& grant, uint64_t bytes) {
  Passage& passage = *grant.passage_;
  if (passage.forbidden) return *passage.forbidden;
  if (auto objection = ledger_->network().SpendUpload(passage.allowances, bytes)) {
    return Refuse(passage, *objection, {{"size", bytes}});
  }
  passage.total.sent += bytes;
  return {};
}

Result<SessionGrant> NetworkGate::AdmitSession(std::string_view database) {
  const Database* found = policy_->FindDatabase(database);
  if (found == nullptr) {
    return Deny(DenialKind::kDatabase, database, "databases", "the policy has no such database");
  }
  auto passage = std::make_unique<Passage>(*this, DenialKind::kDatabase, found->name);
  passage->database = found;
  passage->allowances = {&found->allowance};
  STOCKADE_CHECK(Open(*passage));
  return SessionGrant(std::move(passage));
}

Status NetworkGate::AdmitQuery(SessionGrant& session, std::string_view sql) {
  Passage& passage = *session.passage_;
  if (passage.forbidden) return *passage.forbidden;
  const bool ends = EndsTransaction(sql);
  const std::optional<Objection> objection = CheckAllowances(passage);
  if (objection && !(ends && passage.may_end)) {
    return Refuse(passage, *objection, DescribeSql(sql));
  }
  STOCKADE_CHECK(Record(passage, "statement", DescribeSql(sql)));
  passage.may_end = !ends;
  if (!objection) Charge(passage);
  return {};
}

Failure NetworkGate::DenyQuery(SessionGrant& session, std::string_view sql, std::string_view reason,
                               std::string_view function) {
  Json::Object details = DescribeSql(sql);
  if (!function.empty()) details.emplace_back("function", Abbreviate(function, kMaxLoggedName));
  const std::string rule =
      Concat(session.database().rule, function.empty() ? ".access" : ".functions");
  return Refuse(*session.passage_, {rule, std::string(reason)}, std::move(details));
}

Failure NetworkGate::Deny(DenialKind kind, std::string_view target, std::string_view rule,
                          std::string_view reason, const Json& details) {
  const Redactor redactor = NewRedactor();
  const auto shown = [&redactor](std::string_view text, size_t size) {
    return EscapeForTerminal(Abbreviate(redactor.Redact(std::string(text)), size));
  };
  Denial denial{kind, shown(target, kMaxLoggedName), std::string(rule)};
  denial.message =
      Concat(kind == DenialKind::kDatabase ? "The use of the database " : "", denial.target,
             " was denied: ", shown(reason, kMaxLoggedText), " (rule: ", rule, ')');
  Json::Object record = *denial.ToJson().object();
  record.emplace(record.begin(), "run", run_);
  if (const Json::Object* more = details.object()) {
    std::ranges::copy_if(
        *more, std::back_inserter(record),
        [named = Json(record)](const auto& field) { return named.Find(field.first) == nullptr; });
  }
  STOCKADE_CHECK(Write("denied", std::move(record)));
  if (listeners_.denied) listeners_.denied(denial);
  return {ErrorCode::kDenied, std::move(denial.message)};
}

Json::Object NetworkGate::Budgets() const { return ledger_->network().Remaining(*policy_); }

// The intent is logged before the grant exists, so nothing can act unrecorded.
Status NetworkGate::Open(Passage& passage) {
  if (auto objection = CheckAllowances(passage)) return Refuse(passage, *objection);
  passage.number = ++connections_;
  if (Status logged = Record(passage, "connect", {}); !logged.ok()) {
    passage.number = 0;
    return logged;
  }
  Marks::Watchers& watchers = ledger_->marks().watchers();
  passage.watch = watchers.emplace(watchers.end(), [this, &passage] { Reconsider(passage); });
  return {};
}

void NetworkGate::Close(Passage& passage) {
  if (passage.watch) ledger_->marks().watchers().erase(*passage.watch);
  if (passage.number == 0) return;
  Json::Object details = {{"sent", passage.total.sent}, {"received", passage.total.received}};
  if (!passage.addresses.empty()) {
    details.emplace_back("addresses",
                         Json::Array(passage.addresses.begin(), passage.addresses.end()));
  }
  if (!passage.error.empty()) {
    details.emplace_back("error", Abbreviate(passage.error, kMaxLoggedText));
  }
  (void)Record(passage, "close", std::move(details));  // The listener hears of a failure.
}

std::optional<Objection> NetworkGate::CheckMarks(const Passage& passage) const {
  for (const Allowance* allowance : passage.allowances) {
    if (const auto why = ledger_->marks().FindAny(allowance->unless_marked)) {
      return Objection{Concat(allowance->rule, ".unless_marked"),
                       Concat(*why, ". Do not retry; go on without it")};
    }
  }
  return std::nullopt;
}

std::optional<Objection> NetworkGate::CheckAllowances(const Passage& passage) {
  if (auto objection = CheckMarks(passage)) return objection;
  return ledger_->network().CheckRequest(passage.allowances, clock_.Now());
}

// As with a tool call, what sets a mark is not itself undone by it.
void NetworkGate::Charge(Passage& passage) {
  ledger_->network().CountRequest(passage.allowances, clock_.Now());
  passage.setting_marks = true;
  for (const Allowance* allowance : passage.allowances) {
    if (allowance->marks.empty()) continue;
    const bool session = passage.kind == DenialKind::kDatabase;
    ledger_->marks().Set(allowance->marks,
                         Concat(session ? "querying " : "reaching ", passage.target));
  }
  passage.setting_marks = false;
}

void NetworkGate::Reconsider(Passage& passage) {
  if (passage.forbidden || passage.setting_marks) return;
  const std::optional<Objection> objection = CheckMarks(passage);
  if (!objection) return;
  const Failure failure = Refuse(passage, *objection);
  passage.forbidden = failure;
  if (passage.on_forbidden) passage.on_forbidden(failure);
}

Failure NetworkGate::Refuse(const Passage& passage, const Objection& objection,
                            Json::Object details) {
  if (passage.number != 0) details.emplace(details.begin(), "connection", passage.number);
  if (!objection.limit.is_null()) details.emplace_back("limit", objection.limit);
  return Deny(passage.kind, passage.target, objection.rule, objection.reason, std::move(details));
}

Status NetworkGate::Record(const Passage& passage, std::string_view action, Json::Object details) {
  Json::Object record = {{"run", run_}, {"connection", passage.number}, {"action", action}};
  if (passage.destination != nullptr) {
    record.emplace_back("host", passage.destination->endpoint().host.text());
    record.emplace_back("port", passage.destination->endpoint().port);
  } else {
    record.emplace_back("database", passage.target);
  }
  std::ranges::move(details, std::back_inserter(record));
  return Write(passage.destination != nullptr ? "network" : "query", std::move(record));
}

Status NetworkGate::Write(std::string_view event, const Json& details) {
  Status written = recorder_.Record(event, details);
  if (!written.ok() && listeners_.audit_failed) listeners_.audit_failed(written.failure());
  return written;
}

}  // namespace stockade
