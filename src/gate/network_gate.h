// Decides, counts and records a sandbox's connections, requests and queries. It does no I/O on
// the network.
#ifndef STOCKADE_GATE_NETWORK_GATE_H_
#define STOCKADE_GATE_NETWORK_GATE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/clock.h"
#include "base/json.h"
#include "base/result.h"
#include "gate/denial.h"
#include "gate/redactor.h"
#include "policy/network.h"

namespace stockade {

class Ledger;
class NetworkGate;
class Recorder;
struct Objection;
struct Passage;

// Leave to hold one connection open. Its intent is already in the log, and destroying it logs its
// end, with the byte counts. The gate must outlive it.
class OpenGrant {
 public:
  OpenGrant(OpenGrant&& other) noexcept;
  OpenGrant& operator=(OpenGrant&& other) noexcept;
  ~OpenGrant();

  // Called once, with a kDenied or kAudit failure, when a new mark forbids this connection, which
  // must then be closed. The call comes from inside whatever set the mark, so it should only wake
  // the connection's task, and must not use the gate.
  void OnForbidden(std::function<void(const Failure&)> listener);

  // For the record of its end.
  void CountDownload(uint64_t bytes);
  void NoteError(std::string_view message);

 protected:
  explicit OpenGrant(std::unique_ptr<Passage> passage);
  const Passage& passage() const { return *passage_; }

 private:
  friend class NetworkGate;
  std::unique_ptr<Passage> passage_;
};

// The name may now be looked up. Dialling needs an AddressGrant too.
class ConnectionGrant : public OpenGrant {
 public:
  const Endpoint& endpoint() const;
  // If so, only admitted requests may be sent, and TLS must be ended here. Otherwise it may be
  // tunnelled untouched, which counts as one request.
  bool must_read_requests() const;

 private:
  friend class NetworkGate;
  using OpenGrant::OpenGrant;
};

class AddressGrant {
 public:
  const IpAddress& address() const { return address_; }
  uint16_t port() const { return port_; }

 private:
  friend class NetworkGate;
  AddressGrant(const IpAddress& address, uint16_t port) : address_(address), port_(port) {}

  IpAddress address_;
  uint16_t port_;
};

// Leave to send one request on its connection, with the very method and path that were judged.
class RequestGrant {
 public:
  RequestGrant(RequestGrant&&) = default;
  RequestGrant& operator=(RequestGrant&&) = default;

  // Each replaces all of the guest's headers with that name. They may hold secrets.
  const HttpHeaders& headers() const { return headers_; }

 private:
  friend class NetworkGate;
  RequestGrant(int64_t number, HttpHeaders headers)
      : number_(number), headers_(std::move(headers)) {}

  int64_t number_;
  HttpHeaders headers_;
};

class SessionGrant : public OpenGrant {
 public:
  const Database& database() const;

 private:
  friend class NetworkGate;
  using OpenGrant::OpenGrant;
};

// Reached through Gate::network(). A failure is kDenied, with a message for the guest, after the
// denial was logged and reported; or kAudit, after that was reported.
class NetworkGate {
 public:
  struct Listeners {
    std::function<void(const Denial&)> denied;
    std::function<void(const Failure&)> audit_failed;  // May be called from a destructor.
  };

  // A null policy allows nothing. `recorder` and `clock` must outlive the gate.
  NetworkGate(std::shared_ptr<const NetworkPolicy> policy, std::shared_ptr<Ledger> ledger,
              Recorder& recorder, const Clock& clock);
  NetworkGate(const NetworkGate&) = delete;
  NetworkGate& operator=(const NetworkGate&) = delete;
  ~NetworkGate();

  // Neither listener may destroy a grant or the gate before it returns.
  void Listen(Listeners listeners) { listeners_ = std::move(listeners); }
  // The run that records name from now on. Connections outlive runs.
  void SetRun(int64_t run) { run_ = run; }

  const NetworkPolicy& policy() const { return *policy_; }
  // For results and whole texts.
  Redactor NewRedactor() const { return Redactor(policy_->secrets); }
  // For a reply that goes to the guest. It awaits the secrets that are sent there.
  Redactor NewRedactor(const ConnectionGrant& connection) const;

  // Comes before any lookup, which would itself carry data out.
  Result<ConnectionGrant> AdmitConnection(const Endpoint& endpoint);
  // For each address that the lookup gave, before any is dialled; for a literal one too. `own` are
  // the host's own addresses.
  Result<AddressGrant> AdmitAddress(ConnectionGrant& connection, const IpAddress& address,
                                    std::span<const IpAddress> own);
  // On any connection, tunnelled or not. `tls` says whether it goes to the server over TLS with a
  // verified certificate.
  Result<RequestGrant> AdmitRequest(ConnectionGrant& connection, std::string_view method,
                                    const RequestPath& path, bool tls);
  // Logs the reply's status, or 0 and why there was none, with the bytes counted since admission.
  Status FinishRequest(ConnectionGrant& connection, RequestGrant request, int status,
                       std::string_view error = {});

  // Comes before the guest's bytes are sent: heads, bodies and all that is tunnelled.
  Status AdmitUpload(OpenGrant& grant, uint64_t bytes);

  Result<SessionGrant> AdmitSession(std::string_view database);
  // For a statement that has passed the checks of its text, before it is sent. No budget keeps a
  // COMMIT or a ROLLBACK from following another statement.
  Status AdmitQuery(SessionGrant& session, std::string_view sql);
  // For one that has not. `function` names the function at fault, if allowing it would help.
  Failure DenyQuery(SessionGrant& session, std::string_view sql, std::string_view reason,
                    std::string_view function = {});

  // For a denial that was decided elsewhere, as of malformed bytes or dropped packets. `target`
  // and `reason` may hold a guest's text. `details` is an object of more fields for the record.
  Failure Deny(DenialKind kind, std::string_view target, std::string_view rule,
               std::string_view reason, const Json& details = {});

  // What is left, by "network:*", "network:HOST" and "database:NAME".
  Json::Object Budgets() const;

 private:
  friend struct Passage;

  Status Open(Passage& passage);
  void Close(Passage& passage);
  std::optional<Objection> CheckMarks(const Passage& passage) const;
  std::optional<Objection> CheckAllowances(const Passage& passage);
  // Counts a request, and sets its marks.
  void Charge(Passage& passage);
  void Reconsider(Passage& passage);
  Failure Refuse(const Passage& passage, const Objection& objection, Json::Object details = {});
  Status Record(const Passage& passage, std::string_view action, Json::Object details);
  Status Write(std::string_view event, const Json& details);

  std::shared_ptr<const NetworkPolicy> policy_;
  std::shared_ptr<Ledger> ledger_;
  Recorder& recorder_;
  const Clock& clock_;
  Listeners listeners_;
  int64_t run_ = 0;
  int64_t connections_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_NETWORK_GATE_H_
