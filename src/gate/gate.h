// Decides, counts and records all that a sandbox asks of the outside.
#ifndef STOCKADE_GATE_GATE_H_
#define STOCKADE_GATE_GATE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "base/clock.h"
#include "base/json.h"
#include "base/result.h"
#include "gate/denial.h"
#include "gate/recorder.h"
#include "gate/toolset.h"

namespace stockade {

class Ledger;
class NetworkGate;  // In gate/network_gate.h.
class Reservation;
struct Objection;

// Names a tool call in the log. Cheap to keep, for a result that comes after its run.
struct CallId {
  int64_t run = 0;
  int64_t call = 0;  // Counts from 1 in each sandbox.
  std::string tool;
};

// Leave to call a tool once, with exactly these arguments. Its intent is already in the log.
class Grant {
 public:
  Grant(Grant&&) = default;
  Grant& operator=(Grant&&) = default;

  const CallId& id() const { return id_; }
  const std::string& tool() const { return id_.tool; }
  // The text of a JSON object: by name, with defaults.
  const std::string& arguments() const { return arguments_; }

 private:
  friend class Gate;
  Grant(CallId id, std::string arguments) : id_(std::move(id)), arguments_(std::move(arguments)) {}

  CallId id_;
  std::string arguments_;
};

// Whose rules ask for a call's approval: the sandbox's own policy's, or Policy::outer's.
struct Askers {
  bool own = false;
  bool outer = false;
};

// A checked call that waits for approval. It holds its share of the budgets until it is resolved
// or destroyed.
class PendingCall {
 public:
  PendingCall(PendingCall&& other) noexcept;
  PendingCall& operator=(PendingCall&& other) noexcept;
  ~PendingCall();

  const CallId& id() const { return id_; }
  const std::string& tool() const { return id_.tool; }
  const std::string& arguments() const { return arguments_; }
  Askers askers() const { return askers_; }

 private:
  friend class Gate;
  PendingCall(CallId id, std::string arguments, std::string rule, Askers askers,
              Reservation budget);

  CallId id_;
  std::string arguments_;
  std::string rule_;
  Askers askers_;
  std::unique_ptr<Reservation> budget_;
};

// Default-constructed, it denies.
using Decision = std::variant<Denial, PendingCall, Grant>;

enum class Verdict : uint8_t {
  kRefused,
  kApproved,
  kNoApprover,  // The owner gave no `approve`.
  kTimedOut,    // limits.approval has passed.
  kAbandoned,   // The run ended first. Its denial is not logged as one, and needs no reporting.
};

// kUnknown: the run ended before the tool answered.
enum class CallOutcome : uint8_t { kOk, kError, kUnknown };

std::string_view NameOf(CallOutcome outcome);

// One for each sandbox, kept through `reset`. `run` is the run's number in the log. Every failure
// is kAudit: nothing was granted, and the run must stop. Every Denial that the gate returns has
// been logged.
class Gate {
 public:
  static constexpr size_t kMaxCallSize = size_t{64} << 20U;
  // Of longer arguments the log has this much, with their size and SHA-256.
  static constexpr size_t kMaxLoggedArguments = size_t{64} << 10U;

  // `recorder` and `clock` must outlive the gate. A fork's gate shares its parent's budgets and
  // marks.
  Gate(std::shared_ptr<const Toolset> toolset, Recorder& recorder, const Clock& clock,
       std::shared_ptr<const NetworkPolicy> network = nullptr, const Gate* parent = nullptr);
  ~Gate();

  // It shares this gate's marks and recorder.
  NetworkGate& network() { return *network_; }

  // `name` and `body` are a Call message's head and body, straight from the guest.
  Result<Decision> Admit(int64_t run, std::string_view name, std::string_view body);
  // Gives a Denial or a Grant.
  Result<Decision> Resolve(PendingCall call, Verdict verdict);

  // Logs how a granted call ended. `result` is the value, of which only the size is logged, or the
  // failure's message. FinishLate is for an answer that comes after Finish with kUnknown.
  Status Finish(const CallId& id, CallOutcome outcome, std::string_view result = {});
  Status FinishLate(const CallId& id, CallOutcome outcome, std::string_view result);

  // Logs a denial that was decided elsewhere, such as by the file system.
  Status Deny(int64_t run, const Denial& denial);

  // What is left: {tool: {"calls": 7, "total": {"amount": 900}}}, for the tools that have budgets,
  // and {"network:HOST": {"requests": 5, "upload": 1024}} likewise.
  Json Budgets() const;

 private:
  Result<Decision> Refuse(const CallId& id, const Objection& objection, std::string arguments);
  Result<Decision> Issue(CallId id, std::string arguments, Reservation& budget);

  std::shared_ptr<const Toolset> toolset_;
  std::shared_ptr<Ledger> ledger_;
  Recorder& recorder_;
  const Clock& clock_;
  std::unique_ptr<NetworkGate> network_;
  int64_t calls_ = 0;
};

}  // namespace stockade

#endif  // STOCKADE_GATE_GATE_H_
