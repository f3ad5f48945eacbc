#include "sandbox/file_copy.h"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "base/text.h"

namespace stockade {
namespace {

constexpr size_t kMaxEntries = 500'000;

std::vector<int> ReadOnlyErrors() { return {EROFS, EACCES, EPERM}; }

}  // namespace

void FileCopy::Start() {
  for (const std::string_view folder : {kWorkspaceFolder, kTemporaryFolder}) {
    const GuestPath path = *GuestPath::Parse(folder);
    if (!FindMountPoint(mounts_, path)) folders_.push_back(path);
  }
  Next();
}

void FileCopy::CloseSource() {
  if (source_.handle == 0) return;
  const FileRequest close{.op = FileOp::kClose, .handle = std::exchange(source_.handle, 0)};
  from_.Ask({MessageKind::kFileRequest, 0, "", Encode(close)},
            [](const Result<Message>& /*reply*/) { return Status(); });
}

void FileCopy::Next() {
  std::vector<GuestPath>& pending = !files_.empty()    ? files_
                                    : !others_.empty() ? others_
                                                       : folders_;
  if (pending.empty()) {
    done_({});
    return;
  }
  current_ = std::move(pending.back());
  pending.pop_back();
  if (&pending == &files_) return CopyFile(current_);
  if (&pending == &others_) return NameUnlessThere();
  EnterFolder();
}

void FileCopy::EnterFolder() {
  const Then list_unless_read_only = [this](const FileReply& reply) {
    if (reply.error != 0 && reply.error != EEXIST) return Next();
    List({.op = FileOp::kList, .path = current_});
  };
  const Then made = [this, list_unless_read_only](const FileReply& reply) {
    const bool is_top = current_.text() == kWorkspaceFolder || current_.text() == kTemporaryFolder;
    if (!twins_ || reply.error == 0 || is_top) return list_unless_read_only(reply);
    Ask(to_, {.op = FileOp::kSetTimes, .path = current_, .accessed = 0}, list_unless_read_only,
        ReadOnlyErrors());
  };
  Ask(to_, {.op = FileOp::kMkdir, .path = current_}, made, {EEXIST});
}

void FileCopy::NameUnlessThere() {
  const Then looked = [this](const FileReply& reply) {
    if (reply.error != 0) skipped_.push_back(current_.text());
    Next();
  };
  Ask(to_, {.op = FileOp::kStat, .path = current_, .flags = FileRequest::kNoFollow}, looked,
      {ENOENT});
}

void FileCopy::List(const FileRequest& request) {
  Ask(from_, request, [this, next = request](const FileReply& page) mutable {
    found_ += page.entries.size();
    if (found_ > kMaxEntries) {
      return done_(Failure{ErrorCode::kInvalid, Concat("it has over ", kMaxEntries, " files")});
    }
    for (const FileEntry& entry : page.entries) {
      Result<GuestPath> path = GuestPath::Parse(Concat(current_.text(), "/", entry.name));
      if (!path.ok()) return done_(path.failure());
      if (FindMountPoint(mounts_, *path)) continue;
      if (entry.type == FileType::kDirectory || entry.type == FileType::kFile) {
        (entry.type == FileType::kFile ? files_ : folders_).push_back(*std::move(path));
      } else {
        others_.push_back(*std::move(path));
      }
    }
    if (!page.more || page.entries.empty()) return Next();
    next.data = page.entries.back().name;
    List(next);
  });
}

void FileCopy::CopyFile(const GuestPath& path) {
  constexpr uint32_t kReplace = FileRequest::kWrite | FileRequest::kCreate | FileRequest::kTruncate;
  Ask(from_, {.op = FileOp::kOpen, .path = path, .flags = FileRequest::kRead},
      [this](FileReply source) {
        source_ = std::move(source);
        const uint32_t flags = kReplace | (source_.stat.executable ? FileRequest::kExecutable : 0);
        const Then opened = [this](FileReply target) {
          target_ = std::move(target);
          if (target_.error == 0) return CopyFrom(0);
          CloseSource();
          Next();
        };
        Ask(to_, {.op = FileOp::kOpen, .path = current_, .flags = flags}, opened,
            twins_ ? ReadOnlyErrors() : std::vector<int>());
      });
}

void FileCopy::CopyFrom(uint64_t offset) {
  if (offset < source_.stat.size) {
    const FileRequest read{
        .op = FileOp::kRead, .handle = source_.handle, .offset = offset, .size = kMaxFileData};
    Ask(from_, read, [this, offset](FileReply piece) {
      Ask(to_,
          {.op = FileOp::kWrite,
           .handle = target_.handle,
           .offset = offset,
           .data = std::move(piece.data)},
          [this, offset](const FileReply& /*written*/) { CopyFrom(offset + kMaxFileData); });
    });
    return;
  }
  const Then nothing = [](const FileReply& /*reply*/) {};
  CloseSource();
  Ask(to_, {.op = FileOp::kSetTimes, .handle = target_.handle, .modified = source_.stat.modified},
      nothing);
  Ask(to_, {.op = FileOp::kClose, .handle = target_.handle},
      [this](const FileReply& /*closed*/) { Next(); });
}

void FileCopy::Ask(Seat& seat, const FileRequest& request, Then then, std::vector<int> expected) {
  const auto answer = [weak = weak_from_this(), op = request.op, expected = std::move(expected),
                       is_source = &seat == &from_,
                       then = std::move(then)](const Result<Message>& message) -> Status {
    const auto self = weak.lock();
    if (!self || !message.ok()) return {};  // The loss of a cell is reported to its listener.
    STOCKADE_TRY(FileReply reply, DecodeFileReply(message->body));
    if (reply.error == 0 || std::ranges::count(expected, reply.error) > 0) {
      then(std::move(reply));
    } else if (is_source && op != FileOp::kRead &&
               (reply.error == ENOENT || reply.error == EACCES)) {
      // What is missing, a background process has just removed.
      if (reply.error == EACCES) self->skipped_.push_back(self->current_.text());
      self->Next();
    } else {
      self->done_(Failure{ErrorCode::kInvalid,
                          Concat("cannot copy ", EscapeForTerminal(self->current_.text()), ": ",
                                 std::generic_category().message(reply.error))});
    }
    return {};
  };
  seat.Ask({MessageKind::kFileRequest, 0, "", Encode(request)}, answer);
}

}  // namespace stockade
