#include "tiers/linux/copy_feed.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <utility>
#include <vector>

#include "base/subtree.h"
#include "base/text.h"

namespace stockade {
namespace {

using Kind = CopyEntry::Kind;

constexpr size_t kBatchSize = size_t{256} << 10U;
constexpr size_t kMaxBacklog = size_t{2} << 20U;
constexpr uint64_t kNamesInATurn = 256;
// For the agent to take one batch. It is generous, as for a start.
constexpr Duration kAnswerLimit = std::chrono::seconds(60);
constexpr Duration kMoment = std::chrono::seconds(5);

bool IsSame(FileStat one, const FileStat& other) {
  if (one.type == FileType::kDirectory) return other.type == FileType::kDirectory;
  one.accessed = other.accessed;
  return one == other;
}

uint16_t RightsOf(const FileStat& stat) {
  return (stat.executable ? 0755U : 0644U) & (stat.is_private ? 0700U : 0777U);
}

bool StartsWork(const Message& message) {
  if (message.kind != MessageKind::kProcessRequest) return message.kind == MessageKind::kStart;
  const Result<Json> head = Json::Parse(message.head);
  return head.ok() && (*head)["action"].StringOr("") == "start";
}

bool IsAnswer(MessageKind kind) {
  using enum MessageKind;
  return kind == kFileReply || kind == kReply || kind == kFetched;
}

Failure Stalled() { return {ErrorCode::kInternal, "the container or VM has not answered for 60s"}; }

Failure CannotRead(const FileReply& reply, const GuestPath& path) {
  errno = reply.error;
  return ErrnoFailure(ErrorCode::kInternal, EscapeForTerminal("cannot read " + path.text()));
}

// What is gone or forbidden is left out of the copy. What we merely failed to read must not be.
Status FailIfOurs(const FileReply& reply, const GuestPath& path) {
  const int error = reply.error;
  if (error != EMFILE && error != ENFILE && error != ENOMEM && error != EIO) return {};
  return CannotRead(reply, path);
}

}  // namespace

CopyFeed::CopyFeed(EventLoop& loop, std::shared_ptr<const MountTable> table, Cell& agent)
    : loop_(loop),
      table_(std::move(table)),
      agent_(agent),
      host_(table_, 0,
            {.denied = [](const FileDenial& /*denial*/) {},
             .admit = [](const HostChange& /*change*/) { return false; }}),
      timer_(loop),
      tasks_(loop) {}

void CopyFeed::Begin(std::function<void(const Status&)> done) {
  on_first_ = std::move(done);
  AskForRound();
}

void CopyFeed::Send(const Message& message) {
  if (message.kind == MessageKind::kFileReply) NoteWritten(message);
  if (IsAnswer(message.kind) || (!updating_ && !StartsWork(message))) return agent_.Send(message);
  held_.push_back(message);
  if (!updating_) AskForRound();
}

void CopyFeed::AskForRound() {
  updating_ = true;
  Await(CopyStep::kBegin);
}

void CopyFeed::Await(uint32_t step) {
  agent_.Send({MessageKind::kCopy, step, "", std::exchange(batch_, {})});
  awaited_ = step;
  timer_.Set(kAnswerLimit, [this] { FinishSoon(Stalled()); });
}

Status CopyFeed::OnCopied(const Message& message) {
  if (message.id == CopyStep::kStale) {
    for (size_t at = 0, end = 0; (end = message.body.find('\0', at)) != std::string::npos;) {
      TakeSubtree(known_, message.body.substr(at, end - at));
      at = end + 1;
    }
    return {};
  }
  if (std::exchange(awaited_, std::nullopt) != message.id) {
    return Failure{ErrorCode::kProtocol, "no copy is due"};
  }
  timer_.Cancel();
  if (message.id == CopyStep::kBegin) {
    tasks_.Add(Update());
  } else if (message.head.empty()) {
    FinishSoon({});
  } else {
    FinishSoon(
        Failure{ErrorCode::kTierUnavailable, EscapeForTerminal(Abbreviate(message.head, 500))});
  }
  return {};
}

Task<Status> CopyFeed::Update() {
  ++round_;
  Status status;
  for (const MountPoint& point : table_->points()) {
    if (status.ok()) status = co_await Visit(point.path);
  }
  std::vector<std::string> gone;
  std::erase_if(known_, [&](const auto& known) {
    if (known.second.round != round_) gone.push_back(known.first);
    return known.second.round != round_;
  });
  for (const std::string& path : gone) {
    const CopyEntry entry{Kind::kNothing, path};
    if (status.ok()) status = co_await Add(entry);
  }
  if (status.ok()) {
    Await(CopyStep::kEnd);
  } else {
    FinishSoon(status);
  }
  co_return Status();
}

Task<Status> CopyFeed::Visit(GuestPath path) {
  if (++visited_ % kNamesInATurn == 0) co_await Yield(loop_);
  const FileReply now = Look(path);
  if (now.error != 0) co_return FailIfOurs(now, path);
  const FileType type = now.stat.type;
  const auto [place, is_new] = known_.try_emplace(path.text());
  const bool changed = is_new || !IsSame(place->second.stat, now.stat);
  place->second = {now.stat, round_};

  if (changed) {
    CopyEntry entry{Kind::kFolder, path.text(), now.stat.modified, RightsOf(now.stat)};
    if (type == FileType::kFile) co_return co_await SendFile(path, entry, now.stat.size);
    const FileReply link = host_.Handle({.op = FileOp::kReadLink, .path = path});
    STOCKADE_CO_CHECK(FailIfOurs(link, path));
    if (type != FileType::kDirectory) entry.kind = link.error == 0 ? Kind::kLink : Kind::kNothing;
    entry.data = link.data;
    STOCKADE_CO_CHECK(co_await Add(entry));
  }
  FileRequest list{.op = FileOp::kList, .path = path};
  for (bool more = type == FileType::kDirectory; more;) {
    const FileReply page = host_.Handle(list);
    STOCKADE_CO_CHECK(FailIfOurs(page, path));
    for (const FileEntry& entry : page.entries) {
      const Result<GuestPath> inner = path.Resolve(entry.name);
      if (inner.ok()) STOCKADE_CO_CHECK(co_await Visit(*inner));
      list.data = entry.name;
    }
    more = page.more;
  }
  co_return Status();
}

// One that must not or cannot be opened is left out.
Task<Status> CopyFeed::SendFile(GuestPath path, CopyEntry entry, uint64_t size) {
  const FileReply opened = host_.Handle(
      {.op = FileOp::kOpen, .path = path, .flags = FileRequest::kRead | FileRequest::kNoFollow});
  STOCKADE_CO_CHECK(FailIfOurs(opened, path));
  entry.kind = opened.handle != 0 ? Kind::kFile : Kind::kNothing;
  if (opened.handle == 0) co_return co_await Add(entry);

  FileRequest read{.op = FileOp::kRead, .handle = opened.handle};
  // Only as far as it was, since a growing file would have no end.
  for (; entry.kind == Kind::kFile || read.offset < size; entry.kind = Kind::kMore) {
    read.size = std::min<uint64_t>(kBatchSize, size - read.offset);
    const FileReply chunk = host_.Handle(read);
    if (chunk.error != 0) co_return CannotRead(chunk, path);
    entry.data = chunk.data;
    STOCKADE_CO_CHECK(co_await Add(entry));
    read.offset += read.size;
  }
  host_.CloseAll();
  co_return Status();
}

Task<Status> CopyFeed::Add(CopyEntry entry) {
  entry.AppendTo(batch_);
  if (batch_.size() < kBatchSize) co_return Status();
  agent_.Send({MessageKind::kCopy, CopyStep::kMore, "", std::exchange(batch_, {})});
  for (const Instant since = Clock().Now(); agent_.Backlog() > kMaxBacklog;) {
    if (Clock().Now() - since > kAnswerLimit) co_return Stalled();
    co_await Sleep(timer_, std::chrono::milliseconds(1));
  }
  co_return Status();
}

FileReply CopyFeed::Look(const GuestPath& path) {
  return host_.Handle({.op = FileOp::kStat, .path = path, .flags = FileRequest::kNoFollow});
}

// From the timer, since the end may destroy this object.
void CopyFeed::FinishSoon(Status status) {
  timer_.Set({}, [this, status = std::move(status)] {
    // No run may take stale files for the host's.
    if (!status.ok() && !on_first_) return agent_.Kill(status.failure().message);
    updating_ = false;
    if (on_first_) return std::exchange(on_first_, nullptr)(Status(status));
    for (const Message& message : std::exchange(held_, {})) agent_.Send(message);
  });
}

Status CopyFeed::OnWriteBack(const Message& request) {
  STOCKADE_TRY(FileRequest asked, DecodeFileRequest(request.body));
  changed_at_ = Clock().Now();
  if (asked.UsesHandle()) {
    change_.request.op = asked.op;
    return {};
  }
  const auto known = known_.find(asked.path.text());
  change_.was_current = known == known_.end() || IsSame(known->second.stat, Look(asked.path).stat);
  change_.request = std::move(asked);
  return {};
}

void CopyFeed::NoteWritten(const Message& reply) {
  const FileRequest& done = change_.request;
  const Result<FileReply> outcome = DecodeFileReply(reply.body);
  if (!outcome.ok() || outcome->error != 0) return;
  const bool renamed = done.op == FileOp::kRename;
  if (renamed) MoveSubtree(known_, done.path.text(), done.new_path.text());
  if (done.op == FileOp::kUnlink || done.op == FileOp::kRmdir) known_.erase(done.path.text());
  // If the host had changed it too, the guest gets what has come of both.
  if (change_.was_current && (renamed || done.op == FileOp::kMkdir || done.op == FileOp::kClose)) {
    const GuestPath& path = renamed ? done.new_path : done.path;
    if (const FileReply now = Look(path); now.error == 0) known_[path.text()] = {now.stat, round_};
  }
}

bool CopyFeed::Saving() const { return Clock().Now() - changed_at_ < kMoment; }

}  // namespace stockade
