#include "tiers/linux/copy_feed.h"

#include <chrono>
#include <utility>
#include <vector>

#include "base/text.h"

namespace stockade {
namespace {

using Kind = CopyEntry::Kind;

constexpr size_t kBatchSize = size_t{256} << 10U;
constexpr size_t kMaxBacklog = size_t{2} << 20U;
constexpr size_t kMaxWrittenBack = 200'000;
constexpr uint64_t kNamesInATurn = 256;
// For the agent to take one batch. It is generous, as for a start.
constexpr Duration kAnswerLimit = std::chrono::seconds(60);

bool IsSame(FileStat one, FileStat other) {
  if (one.type == FileType::kDirectory) return other.type == FileType::kDirectory;
  one.accessed = other.accessed;
  return one == other;
}

bool StartsWork(const Message& message) {
  if (message.kind != MessageKind::kProcessRequest) return message.kind == MessageKind::kStart;
  const Result<Json> head = Json::Parse(message.head);
  return head.ok() && (*head)["action"].StringOr("") == "start";
}

Failure Stalled() { return {ErrorCode::kInternal, "the agent does not take its mounts"}; }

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
  updating_ = true;
  tasks_.Add(Update());
}

void CopyFeed::Send(const Message& message) {
  if (!updating_ && !StartsWork(message)) return agent_.Send(message);
  held_.push_back(message);
  if (!std::exchange(updating_, true)) tasks_.Add(Update());
}

Task<Status> CopyFeed::Update() {
  ++round_;
  sent_any_ = false;
  Status status;
  for (const MountPoint& point : table_->points()) {
    if (status.ok()) status = co_await Visit(point.path);
  }
  std::vector<std::string> gone;
  std::erase_if(known_, [&](const auto& known) {
    const bool missing = known.second.round != round_ && !written_back_.contains(known.first);
    if (missing) gone.push_back(known.first.text());
    return missing;
  });
  for (const std::string& path : gone) {
    const CopyEntry entry{Kind::kNothing, path};
    if (status.ok()) status = co_await Add(entry);
  }
  answer_due_ = status.ok() && sent_any_;
  if (answer_due_) agent_.Send({MessageKind::kCopy, 1, "", std::exchange(batch_, {})});
  // From the timer, since the end may destroy this task.
  timer_.Set(answer_due_ ? kAnswerLimit : Duration(),
             [this, outcome = answer_due_ ? Stalled() : status] { Finish(Status(outcome)); });
  co_return Status();
}

Task<Status> CopyFeed::Visit(GuestPath path) {
  if (++visited_ % kNamesInATurn == 0) co_await Yield(loop_);
  const FileReply now = Look(path);
  if (now.error != 0) co_return Status();
  const FileType type = now.stat.type;
  const auto [place, is_new] = known_.try_emplace(path);
  const bool changed = is_new || !IsSame(place->second.stat, now.stat);
  place->second = {now.stat, round_};

  if (changed && !written_back_.contains(path)) {
    if (type == FileType::kFile) co_return co_await SendFile(path, now.stat);
    const FileReply link = host_.Handle({.op = FileOp::kReadLink, .path = path});
    const Kind kind = type == FileType::kDirectory ? Kind::kFolder
                      : link.error == 0            ? Kind::kLink
                                                   : Kind::kNothing;
    const CopyEntry entry{kind, path.text(), 0, link.data};
    STOCKADE_CO_CHECK(co_await Add(entry));
  }
  FileRequest list{.op = FileOp::kList, .path = path};
  for (bool more = type == FileType::kDirectory; more;) {
    const FileReply page = host_.Handle(list);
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
Task<Status> CopyFeed::SendFile(GuestPath path, FileStat stat) {
  const FileReply opened = host_.Handle(
      {.op = FileOp::kOpen, .path = path, .flags = FileRequest::kRead | FileRequest::kNoFollow});
  CopyEntry entry{Kind::kNothing, path.text(), stat.modified};
  if (opened.handle == 0) co_return co_await Add(entry);

  entry.kind = stat.executable ? Kind::kProgram : Kind::kFile;
  FileRequest read{.op = FileOp::kRead, .handle = opened.handle};
  do {  // Only as far as it was, since a growing file would have no end.
    read.size = std::min<uint64_t>(kBatchSize, stat.size - read.offset);
    const FileReply chunk = host_.Handle(read);
    if (chunk.error != 0) {
      errno = chunk.error;
      co_return ErrnoFailure(ErrorCode::kInternal, EscapeForTerminal("cannot read " + path.text()));
    }
    entry.data = chunk.data;
    STOCKADE_CO_CHECK(co_await Add(entry));
    entry.kind = Kind::kMore;
    read.offset += read.size;
  } while (read.offset < stat.size);
  host_.CloseAll();
  co_return Status();
}

Task<Status> CopyFeed::Add(CopyEntry entry) {
  entry.AppendTo(batch_);
  sent_any_ = true;
  if (batch_.size() < kBatchSize) co_return Status();
  agent_.Send({MessageKind::kCopy, 0, "", std::exchange(batch_, {})});
  for (const Instant since = Clock().Now(); agent_.Backlog() > kMaxBacklog;) {
    if (Clock().Now() - since > kAnswerLimit) co_return Stalled();
    co_await Sleep(timer_, std::chrono::milliseconds(1));
  }
  co_return Status();
}

FileReply CopyFeed::Look(const GuestPath& path) {
  return host_.Handle({.op = FileOp::kStat, .path = path, .flags = FileRequest::kNoFollow});
}

void CopyFeed::Finish(const Status& status) {
  if (on_first_) {
    updating_ = false;
    return std::exchange(on_first_, nullptr)(status);
  }
  // No run may take stale files for the host's.
  if (!status.ok()) return agent_.Kill(status.failure().message);
  updating_ = false;
  for (const Message& message : std::exchange(held_, {})) agent_.Send(message);
}

Status CopyFeed::OnCopied(const Message& message) {
  if (message.id != 0) {
    if (!std::exchange(answer_due_, false)) return Failure{ErrorCode::kProtocol, "no copy is due"};
    const std::string error = EscapeForTerminal(Abbreviate(message.head, 500));
    timer_.Set({}, [this, error] {
      Finish(error.empty() ? Status() : Failure{ErrorCode::kTierUnavailable, error});
    });
    return {};
  }
  for (const GuestPath& path : std::exchange(written_back_, {})) {
    const FileReply now = Look(path);
    const auto known = known_.find(path);
    // What the gate did not let change is put back as it is.
    if (now.error != 0 || (known != known_.end() && IsSame(known->second.stat, now.stat))) {
      known_.erase(path);
    } else {
      known_[path] = {now.stat, round_};
    }
  }
  return {};
}

void CopyFeed::OnWriteBack(const Message& request) {
  const Result<FileRequest> change = DecodeFileRequest(request.body);
  if (change.ok() && !change->UsesHandle() && written_back_.size() < kMaxWrittenBack) {
    written_back_.insert(change->path);
  }
}

}  // namespace stockade
