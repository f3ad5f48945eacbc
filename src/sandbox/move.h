// Takes a sandbox to another tier: starts a cell there, has each interpreter pack its state into a
// file, copies the files, and has new interpreters unpack. The state goes from guest to guest, and
// is never read here. Until the end the old cell stays as it was, so a failure loses nothing.
// A fork is a move to the same tier, after which both cells go on. Where the tier can copy a live
// cell, that takes the place of all three steps.
#ifndef STOCKADE_SANDBOX_MOVE_H_
#define STOCKADE_SANDBOX_MOVE_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "base/result.h"
#include "gate/recorder.h"
#include "sandbox/file_copy.h"
#include "sandbox/router.h"
#include "sandbox/seat.h"

namespace stockade {

class Move final : private Cell::Listener {
 public:
  struct Plan {
    EventLoop& loop;
    Recorder& recorder;
    std::shared_ptr<const Profile> profile;
    std::shared_ptr<const MountTable> mounts;
    Seat& from;
    Destination to;
    std::set<Language> languages;  // Those that have run in `from`.
    uint32_t run;                  // The run that the move is for.
    bool is_fork = false;
    std::function<Status(Cell&)> prepare;  // For the new cell, once it is ready.
    // From the event loop, unless the move is destroyed first.
    std::function<void(Status)> done;
  };

  explicit Move(Plan plan);

  // Adds those that a list of what was left behind lacks, as far as it has room.
  static void AddNames(const std::vector<std::string>& names, std::vector<std::string>& list);

  // For the messages of the old cell.
  Status OnOldMessage(Message message) { return OnGuestMessage(plan_.from, std::move(message)); }
  void Stop(Failure why);

  const Destination& destination() const { return plan_.to; }
  bool is_fork() const { return plan_.is_fork; }
  // After success.
  bool copied_live() const { return copied_live_; }
  std::unique_ptr<Seat> TakeSeat() { return std::move(seat_); }
  const std::vector<std::string>& left_behind() const { return left_behind_; }
  // After a failure: whether an old interpreter had to be ended.
  bool state_lost() const { return state_lost_; }

 private:
  // One Pack, Unpack or Fork.
  struct Step {
    Seat* seat = nullptr;
    Language language{};
    std::optional<Message> done;
  };

  Status OnMessage(Message message) override;
  void OnReady(const Json& controls) override;
  void OnLost(const Failure& why) override;

  Status OnGuestMessage(Seat& seat, Message message);
  Status Begin();
  void NextStep();
  void LeaveBehind(std::string_view name);
  void BeginStep(Seat& seat, MessageKind kind, Language language);
  Status EndStep(Step step, const Json& ended);
  void Finish();

  Plan plan_;
  Duration allowed_;
  std::unique_ptr<Seat> seat_;
  std::vector<Language> to_pack_;
  std::vector<Language> to_unpack_;
  size_t unpacked_ = 0;
  std::optional<Step> step_;
  std::shared_ptr<FileCopy> copy_;
  std::vector<std::string> left_behind_;
  bool state_lost_ = false;
  bool interrupted_ = false;
  bool copied_live_ = false;
  Status outcome_;
  Timer timer_;
};

}  // namespace stockade

#endif  // STOCKADE_SANDBOX_MOVE_H_
