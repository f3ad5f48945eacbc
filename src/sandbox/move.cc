#include "sandbox/move.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <utility>

#include "base/text.h"
#include "base/units.h"
#include "sandbox/ending.h"
#include "sandbox/host_mounts_table.h"
#include "sandbox/run.h"
#include "sandbox/stages.h"
#include "wire/byte_stream.h"

namespace stockade {
namespace {

constexpr Duration kCopyLimit = std::chrono::minutes(5);
constexpr Duration kLeastStepLimit = std::chrono::seconds(30);

// Variables travel in a file, which must not land in a folder of the host. Empty if all are.
std::string_view StateFolder(std::span<const MountPoint> mounts) {
  for (const std::string_view folder : {kTemporaryFolder, kWorkspaceFolder}) {
    if (!FindMountPoint(mounts, *GuestPath::Parse(folder))) return folder;
  }
  return {};
}

std::string StateFile(std::span<const MountPoint> mounts, Language language) {
  return Concat(StateFolder(mounts), "/.stockade-", NameOf(language));
}

}  // namespace

Move::Move(Plan plan)
    : plan_(std::move(plan)),
      allowed_(std::max(kLeastStepLimit, plan_.profile->policy.limits.timeout.value)),
      timer_(plan_.loop) {
  if (const Status begun = Begin(); !begun.ok()) Stop(begun.failure());
}

Status Move::Begin() {
  if (plan_.is_fork) {
    STOCKADE_TRY(seat_, plan_.from.Copy(*this));
    copied_live_ = seat_ != nullptr;
  }
  if (copied_live_) {
    // Python's Unpack then only renews its random numbers. JavaScript does that in each run.
    if (plan_.languages.contains(Language::kPython)) to_unpack_ = {Language::kPython};
    step_ = {seat_.get()};
    timer_.Set(kCopyLimit, [this] { Stop({ErrorCode::kInternal, "copying took too long"}); });
    return {};
  }
  for (const Language language : plan_.languages) {
    if (language == Language::kShell && plan_.is_fork)
      LeaveBehind("(all of the shell's variables)");
    if (language == Language::kShell) continue;
    const bool python = language == Language::kPython;
    if (StateFolder(plan_.mounts->points()).empty() ||
        (python && !plan_.is_fork && !plan_.to.abilities->python)) {
      LeaveBehind(Concat("(all of ", python ? "Python" : "JavaScript", "'s variables)"));
    } else {
      to_pack_.push_back(language);
    }
  }
  STOCKADE_TRY(seat_, Seat::Launch(*plan_.to.launcher, plan_.profile, plan_.mounts, *this));
  return {};
}

void Move::AddNames(const std::vector<std::string>& names, std::vector<std::string>& list) {
  std::set<std::string> known(list.begin(), list.end());
  for (const std::string& name : names) {
    if (list.size() < RunReport::kMaxListed && known.insert(name).second) list.push_back(name);
  }
}

void Move::LeaveBehind(std::string_view name) {
  if (left_behind_.size() < RunReport::kMaxListed) left_behind_.push_back(Abbreviate(name, 200));
}

void Move::OnReady(const Json& /*controls*/) {
  if (outcome_.ok()) outcome_ = plan_.prepare(seat_->cell());
  NextStep();
}

void Move::OnLost(const Failure& why) { Stop(why); }

Status Move::OnMessage(Message message) { return OnGuestMessage(*seat_, std::move(message)); }

void Move::NextStep() {
  if (!outcome_.ok()) return Finish();
  if (!to_pack_.empty()) {
    to_unpack_.push_back(to_pack_.back());
    to_pack_.pop_back();
    BeginStep(plan_.from, MessageKind::kPack, to_unpack_.back());
  } else if (!copy_ && !copied_live_) {
    timer_.Set(kCopyLimit, [this] { Stop({ErrorCode::kInternal, "copying took too long"}); });
    copy_ = std::make_shared<FileCopy>(plan_.from, *seat_, plan_.mounts->points(), plan_.is_fork,
                                       [this](Status copied) {
                                         outcome_ = std::move(copied);
                                         for (const auto& path : copy_->skipped())
                                           LeaveBehind(path);
                                         NextStep();
                                       });
    std::shared_ptr(copy_)->Start();
  } else if (unpacked_ < to_unpack_.size()) {
    BeginStep(*seat_, MessageKind::kUnpack, to_unpack_[unpacked_++]);
  } else {
    Finish();
  }
}

void Move::BeginStep(Seat& seat, MessageKind kind, Language language) {
  step_ = {&seat, language};
  const Json start = Json::Object{{"language", NameOf(language)}, {"cpu_ns", allowed_.count()}};
  seat.cell().Send({MessageKind::kStart, plan_.run, start.Dump()});
  const std::string file = copied_live_ ? "" : StateFile(plan_.mounts->points(), language);
  seat.cell().Send({kind, plan_.run, file, plan_.is_fork ? "fork" : ""});
  timer_.Set(allowed_, [this] {
    Stop({ErrorCode::kInvalid,
          Concat("carrying its variables took more than ", FormatDuration(allowed_))});
  });
}

// Packing and unpacking run guest code, so the gate is closed to both.
Status Move::OnGuestMessage(Seat& seat, Message message) {
  if (message.kind == MessageKind::kConnect) seat.cell().Accept(message.id).reset();
  if (message.kind == MessageKind::kConnect || message.kind == MessageKind::kDropped) return {};
  if (!step_ || step_->seat != &seat) {
    return Failure{ErrorCode::kProtocol, "a message came outside any run"};
  }
  if (message.kind == MessageKind::kCall) {
    seat.cell().Send({MessageKind::kReply, message.id, "denied",
                      "tools cannot be called while the sandbox moves to another tier, or forks"});
  } else if (message.kind == MessageKind::kFetch) {
    seat.cell().Send(
        {MessageKind::kFetched, message.id,
         R"({"denied": "there is no network while the sandbox moves to another tier, or forks"})"});
  } else if (message.kind == MessageKind::kFileRequest) {
    seat.cell().Send({MessageKind::kFileReply, message.id, "", Encode(FileError(EACCES))});
  } else if (message.kind == MessageKind::kChanged) {
    Json change = ChangeRecord({}, message);
    if (plan_.is_fork && &seat != &plan_.from) change.Set("in_fork", true);
    const Status recorded = plan_.recorder.Record("file", change);
    if (outcome_.ok()) outcome_ = recorded;
  } else if (message.kind == MessageKind::kDone) {
    step_->done = std::move(message);
  } else if (message.kind == MessageKind::kEnded) {
    STOCKADE_TRY(const Json ended, Json::Parse(message.head));
    const Status carried = EndStep(*std::exchange(step_, std::nullopt), ended);
    if (outcome_.ok()) outcome_ = carried;
    NextStep();
  }
  return {};
}

Status Move::EndStep(Step step, const Json& ended) {
  if (copied_live_ && unpacked_ == 0) {
    if (ended["failure"].is_null()) return {};
    return Failure{ErrorCode::kInternal, Abbreviate(ended["failure"].StringOr(""), 1000)};
  }
  RunReport report;
  ReadEnding(ended, std::move(step.done), plan_.profile->policy.limits, report);
  if (step.seat == &plan_.from) state_lost_ = state_lost_ || report.state_lost;
  if (report.error) {
    const std::string why(ended["failure"].StringOr(report.error->message));
    return Failure{ErrorCode::kInvalid,
                   Concat("its ", NameOf(step.language), " variables could not be carried (",
                          report.error->type, ": ", Abbreviate(why, 1000), ")")};
  }
  STOCKADE_TRY(const Json names, Json::Parse(report.value.Dump()));
  if (names.array() == nullptr) return {};
  for (const Json& name : *names.array()) LeaveBehind(name.StringOr("?"));
  return {};
}

void Move::Stop(Failure why) {
  if (outcome_.ok()) outcome_ = std::move(why);
  if (!step_ || step_->seat != &plan_.from) {
    Finish();
  } else if (!std::exchange(interrupted_, true)) {
    // The old cell goes on, so its step has to end first.
    EndRunInStages(plan_.from.cell(), plan_.run, timer_);
  }
}

void Move::Finish() {
  if (copy_) copy_->CloseSource();
  copy_.reset();
  if (!outcome_.ok()) {
    step_.reset();
    seat_.reset();
  }
  if (!copied_live_ && (plan_.is_fork || !outcome_.ok())) {
    for (const Language language : std::exchange(to_unpack_, {})) {
      const FileRequest remove{
          .op = FileOp::kUnlink,
          .path = *GuestPath::Parse(StateFile(plan_.mounts->points(), language))};
      plan_.from.Ask({MessageKind::kFileRequest, 0, "", Encode(remove)},
                     [](const Result<Message>& /*reply*/) { return Status(); });
    }
  }
  timer_.Set(Duration::zero(), [this] { std::exchange(plan_.done, nullptr)(outcome_); });
}

}  // namespace stockade
