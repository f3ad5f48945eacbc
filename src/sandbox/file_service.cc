#include "sandbox/file_service.h"

#include <cerrno>
#include <utility>

#include "sandbox/deliver.h"
#include "sandbox/run.h"

namespace stockade {
namespace {

std::string_view ActionOf(FileOp op) {
  if (op == FileOp::kMkdir) return "mkdir";
  return op == FileOp::kUnlink || op == FileOp::kRmdir ? "remove" : "write";
}

}  // namespace

FileService::FileService(EventLoop& loop, Gate& gate, Recorder& recorder,
                         std::shared_ptr<const MountTable> mounts, uint64_t quota)
    : loop_(loop),
      gate_(gate),
      recorder_(recorder),
      mounts_(std::move(mounts), quota,
              {.denied = [this](const FileDenial& denial) { RecordDenial(denial); },
               .admit = [this](const HostChange& change) { return RecordChange(change); }}) {}

Status FileService::ServeGuest(const Message& message, Run* run, bool anytime, Cell& cell) {
  STOCKADE_TRY(const FileRequest request, DecodeFileRequest(message.body));
  if (run != nullptr && std::exchange(last_run_, run->number()) != run->number())
    mounts_.AskAgain();
  asking_ = run;
  const FileReply reply = run != nullptr || anytime ? mounts_.Handle(request) : FileError(EINTR);
  asking_ = nullptr;
  const Status recorded = std::exchange(recorded_, {});
  if (run != nullptr) run->Require(recorded);
  if (run != nullptr && reply.error == 0) Relist(request, run->report());
  cell.Send({MessageKind::kFileReply, message.id, "", Encode(reply)});
  return {};
}

Status FileService::ServeOpenFiles(const Message& message, Cell& cell) {
  STOCKADE_TRY(const FileRequest request, DecodeFileRequest(message.body));
  mounts_.AskAgain();
  const FileReply reply = request.UsesHandle() ? mounts_.Handle(request) : FileError(EACCES);
  cell.Send({MessageKind::kFileReply, message.id, "", Encode(reply)});
  return std::exchange(recorded_, {});
}

void FileService::Relist(const FileRequest& done, RunReport& report) {
  if (done.op != FileOp::kUnlink && done.op != FileOp::kRename) return;
  report.files.erase(done.path.text());
  if (done.op == FileOp::kUnlink) return;
  if (mounts_.Handle({.op = FileOp::kStat, .path = done.new_path}).stat.type ==
      FileType::kDirectory) {
    report.MoveFiles(done.path.text(), done.new_path.text());
  } else {
    report.AddFile(done.new_path.text());
  }
}

void FileService::ServeOwner(FileRequest request, Seat& seat, Done done) {
  bool on_host = !IsScratch(request.path) || mounts_.Covers(request.path);
  if (request.UsesHandle()) {
    const auto found = handles_.find(request.handle);
    if (found == handles_.end()) {
      Answer(std::move(done), {}, FileError(EBADF));
      return;
    }
    on_host = found->second.on_host;
    request.handle = found->second.handle;
    if (request.op == FileOp::kClose) handles_.erase(found);
    if (request.handle == 0) return Answer(std::move(done), {}, FileReply());  // Closed by a move.
  } else if (request.op == FileOp::kStat || request.op == FileOp::kList) {
    on_host = mounts_.Covers(request.path);  // The far end knows the folders above the mounts.
  }

  const OwnerHandle opened{.on_host = on_host, .path = request.path, .flags = request.flags};
  FileReply reply;
  if (on_host) {
    reply = mounts_.Handle(request);
  } else if (request.Changes() && !request.UsesHandle()) {
    RecordChange({ActionOf(request.op), request.path.text()});
  }
  if (const Status recorded = std::exchange(recorded_, {}); !recorded.ok()) {
    Answer(std::move(done), opened, recorded.failure());
  } else if (on_host) {
    Answer(std::move(done), opened, std::move(reply));
  } else {
    seat.Ask({MessageKind::kFileRequest, 0, "", Encode(request)},
             [this, opened, done = std::move(done)](const Result<Message>& message) -> Status {
               const Result<FileReply> answer =
                   message.ok() ? DecodeFileReply(message->body) : message.failure();
               Answer(done, opened, answer);
               return answer.ok() ? Status() : answer.failure();
             });
  }
}

void FileService::Forget(bool moved) {
  mounts_.CloseAll();
  if (!moved) handles_.clear();
  for (auto& [number, open] : handles_) open.handle = 0;
}

std::optional<FileRequest> FileService::Reopening(const FileRequest& request) const {
  if (!request.UsesHandle() || request.op == FileOp::kClose) return std::nullopt;
  const auto found = handles_.find(request.handle);
  if (found == handles_.end() || found->second.handle != 0) return std::nullopt;
  return FileRequest{.op = FileOp::kOpen,
                     .path = found->second.path,
                     .flags = found->second.flags & (FileRequest::kRead | FileRequest::kWrite)};
}

void FileService::Rebind(uint64_t handle, uint64_t reopened) {
  auto entry = handles_.extract(reopened);
  if (handles_.erase(handle) == 0 || entry.empty()) return;
  handles_.emplace(handle, std::move(entry.mapped()));
}

void FileService::Answer(Done done, OwnerHandle opened, Result<FileReply> reply) {
  if (reply.ok() && reply->handle != 0) {
    opened.handle = reply->handle;
    handles_.emplace(++last_handle_, std::move(opened));
    reply->handle = last_handle_;
  }
  Deliver(loop_, std::move(done), std::move(reply));
}

bool FileService::RecordChange(const HostChange& change) {
  Json details = Json::Object{{"run", asking_ != nullptr ? Json(asking_->number()) : Json()},
                              {"action", change.action},
                              {"path", change.path}};
  if (!change.new_path.empty()) details.Set("new_path", change.new_path);
  Require(recorder_.Record("file", details));
  if (!recorded_.ok()) return false;
  if (asking_ != nullptr && change.action == "write") asking_->report().AddFile(change.path);
  return true;
}

void FileService::RecordDenial(const FileDenial& refused) {
  Denial denial{DenialKind::kFile, refused.path, refused.rule, refused.message};
  Require(gate_.Deny(asking_ != nullptr ? asking_->number() : 0, denial));
  if (asking_ != nullptr) asking_->report().AddDenial(std::move(denial));
}

void FileService::Require(const Status& status) {
  if (recorded_.ok()) recorded_ = status;
}

}  // namespace stockade
