// The one state machine of a sandbox, on whatever tier. owner.h says when callbacks come.
#ifndef STOCKADE_SANDBOX_SANDBOX_H_
#define STOCKADE_SANDBOX_SANDBOX_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "base/result.h"
#include "gate/gate.h"
#include "gate/recorder.h"
#include "sandbox/file_service.h"
#include "sandbox/launcher.h"
#include "sandbox/network_service.h"
#include "sandbox/owner.h"
#include "sandbox/process_service.h"
#include "sandbox/profile.h"
#include "sandbox/router.h"
#include "sandbox/seat.h"
#include "sandbox/turn.h"
#include "sandbox/watcher.h"

namespace stockade {

class Move;

class Sandbox final : private Cell::Listener {
 public:
  static constexpr size_t kMaxCodeSize = size_t{16} << 20U;
  static constexpr size_t kMaxInputSize = size_t{256} << 20U;  // Inputs, and stdin.

  using Done = std::function<void(Status)>;

  struct Parts {
    EventLoop& loop;
    const Clock& clock;
    Network& network;
    Baselines& baselines;
    std::vector<Launcher*> tiers;  // In the policy's order.
    std::shared_ptr<const Profile> profile;
    std::shared_ptr<AuditLog> log;
    std::shared_ptr<const MountTable> mounts;
    std::string id;
    Owner owner;
    Done on_open;
    Sandbox* parent = nullptr;  // For a fork. It need only outlive the constructor.
  };

  // Use Supervisor::Open.
  explicit Sandbox(Parts parts);
  ~Sandbox() override;

  // Runs and resets take turns.
  void Submit(RunRequest request);
  // For a caller without tags of its own. These are below zero.
  int64_t NewTag() { return --last_tag_; }
  // Clears variables and files, never budgets or marks.
  void Reset(Done done);
  // Ends the run with that tag; without one, the current run and those that wait.
  void Cancel(std::optional<int64_t> tag = std::nullopt);
  // Cancels everything at once. Destruction does the same, but cannot report a failing log.
  // `why` goes to the log, and to later requests, when it is not the owner that closes it.
  Status Close(std::string_view why = {});
  // For an operator: ends all that runs, for good. This run and all later ones end as `killed`.
  void Kill();
  // {"id", "tier", "state", "policy", "runs", "language", "code", "figures"}. The code is the start
  // of the current run's, and may hold any character.
  Json Describe();

  // The owner's answers to on_call (the value as JSON, or a message) and to on_approve.
  void Return(int64_t call, bool ok, std::string result);
  void Decide(int64_t call, bool approved);
  void Decide(int64_t call, Verdict verdict);

  bool AwaitsApproval(int64_t call) const;
  // Whether a run is going on or waiting, and whether one is waiting for a tool or an approval.
  bool IsWorking() const { return run_ || routed_ || move_ || !turns_.empty(); }
  bool AwaitsOwner() const;

  // Logs a command that is about to be typed into a background process.
  Status RecordInput(int64_t process, std::string_view text);

  void File(FileRequest request, FileService::Done done);
  // A ProcessRequest of docs/protocols.md. Starting a process may move the sandbox.
  void Process(Packet request, ProcessService::Done done);

  // Fails with kTierUnavailable if no tier of this sandbox runs the language.
  Status CheckRuns(Language language) const;
  // Expires with the sandbox, for callbacks that may come after that.
  std::weak_ptr<const void> lifetime() const { return lifetime_; }

  bool closed() const { return closed_.has_value(); }
  bool killed() const { return killed_.has_value(); }
  const std::string& id() const { return recorder_.sandbox(); }
  const std::shared_ptr<const Profile>& profile() const { return profile_; }
  const std::vector<Launcher*>& tiers() const { return tiers_; }
  Json Budgets() const { return gate_.Budgets(); }
  std::string LatestEvents() const { return recorder_.Latest(); }

 private:
  // Work that needs a ready cell, but no turn. It gets the seat, or why there is none.
  using Errand = std::function<void(Result<Seat*>)>;

  Status OnMessage(Message message) override;
  void OnReady(const Json& controls) override;
  void OnLost(const Failure& why) override;

  Tier tier() const { return tiers_.front()->tier(); }
  Status Check(const RunRequest& request) const;
  void AnswerSearches();
  void Advance();
  std::optional<Status> Admit(const Turn& turn);
  void ReturnTickets();
  void Launch();
  Status RecordOpen(const Json& parent);
  Status Prepare(const Launcher& launcher, Cell& cell);
  void Take(Turn turn);
  void StartRun(RunRequest request);
  void EndRun();
  void DropSeat(const Failure& why, bool moved = false);
  void FailWaiting(const Failure& why);
  void Refuse(RunRequest request, RunStatus status, RunError error);
  void Complete(RunReport& report);

  // In sandbox_moves.cc.
  void RouteAndTake(Turn turn);
  void OnRouted(Result<Destination> destination);
  void OnMoved(const Status& moved);
  Turn TakeRouted();
  void RefuseRouted(const Failure& why);

  // In sandbox_forks.cc.
  void AwaitParent(Sandbox& parent);
  void BeginFork(Turn turn);
  void OnForked(const Status& copied);
  Status Bequeath(Sandbox& child, Move& move);

  // In sandbox_kills.cc.
  void StopAndRecord(std::string_view rule, const std::string& message);
  void OnRunaway(const Anomaly& anomaly, int strikes);
  void RefuseAfterKill(const Failure& why);

  std::shared_ptr<const void> lifetime_ = std::make_shared<char>();
  EventLoop& loop_;
  std::vector<Launcher*> tiers_;  // Its own, and those that it may still move to.
  std::shared_ptr<const Profile> profile_;
  std::shared_ptr<const MountTable> mounts_;
  Owner owner_;
  Done on_open_;
  Recorder recorder_;
  Gate gate_;
  FileService files_;
  ProcessService processes_;
  NetworkService network_;
  Watcher watcher_;

  std::unique_ptr<Seat> seat_;    // Null until it is needed again, after a reset or a loss.
  std::set<Language> languages_;  // Those that have run in it.
  bool opened_ = false;
  bool awaits_parent_ = false;
  std::optional<Failure> closed_;
  std::optional<Failure> killed_;
  // For the next report.
  bool state_lost_ = false;
  std::vector<std::string> left_behind_;

  std::unique_ptr<Run> run_;
  uint32_t runs_ = 0;
  int64_t last_tag_ = 0;
  std::list<Turn> turns_;
  std::unique_ptr<Ticket> next_ticket_;  // For the first of `turns_`.
  std::unique_ptr<Ticket> ticket_;       // For the turn that has been taken.
  std::shared_ptr<Turn> routed_;         // The turn that waits for the router, or for the move.
  std::unique_ptr<Move> move_;
  std::list<Errand> errands_;
  std::map<int64_t, CallId> unanswered_;  // Calls that outlived their runs.
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_SANDBOX_H_
