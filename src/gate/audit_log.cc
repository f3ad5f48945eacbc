#include "gate/audit_log.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <thread>
#include <utility>

#include "base/fd.h"
#include "base/text.h"
#include "gate/audit_format.h"
#include "gate/audit_tail.h"

namespace stockade {
namespace {

using namespace std::chrono_literals;

// Waiting for the lock stalls every sandbox of this supervisor. So the wait is short, and once it
// has been in vain, later ones are next to nothing until the lock is had again.
constexpr Duration kPatience = 2s;
constexpr Duration kPatienceOnceStuck = 5ms;

class MemoryLog final : public AuditLog {
 public:
  Result<std::string> Append(WallTime time, std::string_view sandbox, std::string_view event,
                             const Json& details) override {
    return ChainRecord(head_, time, sandbox, event, details);
  }

 private:
  AuditHead head_;
};

class FileLog final : public AuditLog {
 public:
  explicit FileLog(std::string path) : path_(std::move(path)) {}

  Status Check() override {
    Status status = Acquire();
    Release();
    if (!status.ok()) return Explain(status.failure());
    return {};
  }

  Result<std::string> Append(WallTime time, std::string_view sandbox, std::string_view event,
                             const Json& details) override {
    const Status acquired = Acquire();
    Result<std::string> line =
        acquired.ok() ? Write(time, sandbox, event, details) : acquired.failure();
    Release();
    if (!line.ok()) return Explain(line.failure());
    return line;
  }

 private:
  Failure Explain(const Failure& failure) const {
    return {ErrorCode::kAudit, Concat("the audit log ", EscapeForTerminal(path_),
                                      " cannot be used: ", failure.message)};
  }

  Status Open() {
    size_ = -1;
    // Without O_NONBLOCK, opening a device or a pipe could wait for ever.
    Fd file(open(path_.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY,
                 S_IRUSR | S_IWUSR));
    if (!file.valid() || fstat(file.get(), &opened_) != 0) {
      return ErrnoFailure(ErrorCode::kAudit, "cannot open it");
    }
    if (!S_ISREG(opened_.st_mode)) return Failure{ErrorCode::kAudit, "it is not a regular file"};
    file_ = std::move(file);
    return {};
  }

  Status Lock() {
    const Instant start = std::chrono::steady_clock::now();
    for (Duration pause = 20us; flock(file_.get(), LOCK_EX | LOCK_NB) != 0;) {
      if (errno != EWOULDBLOCK && errno != EINTR) {
        return ErrnoFailure(ErrorCode::kAudit, "cannot lock it");
      }
      if (std::chrono::steady_clock::now() - start > patience_) {
        patience_ = kPatienceOnceStuck;
        return Failure{ErrorCode::kAudit, "another process, perhaps a stopped one, holds its lock"};
      }
      std::this_thread::sleep_for(pause);
      pause = std::min<Duration>(2 * pause, 500us);
    }
    patience_ = kPatience;
    return {};
  }

  void Release() const {
    if (file_.valid()) flock(file_.get(), LOCK_UN);
  }

  // Locks the file that has the path now, so that no record goes to one that was deleted or
  // rotated away, and learns what others have written to it.
  Status Acquire() {
    for (int attempt = 0; attempt < 3; ++attempt) {
      if (!file_.valid()) STOCKADE_CHECK(Open());
      STOCKADE_CHECK(Lock());
      struct stat now{};
      if (stat(path_.c_str(), &now) != 0 || now.st_ino != opened_.st_ino ||
          now.st_dev != opened_.st_dev) {
        Release();
        file_ = Fd();
        continue;
      }
      if (now.st_size != size_) {
        STOCKADE_TRY(tail_, ReadAuditTail(file_.get(), now.st_size));
        size_ = now.st_size;
      }
      return {};
    }
    return Failure{ErrorCode::kAudit, "it is being replaced again and again"};
  }

  Result<std::string> Write(WallTime time, std::string_view sandbox, std::string_view event,
                            const Json& details) {
    // Until all is written the file's end is unknown, so after a failure it is read again.
    const int64_t size = std::exchange(size_, -1);
    std::string repair = std::exchange(tail_.closing, "");
    if (!tail_.torn.empty()) {
      Json::Array follows = {tail_.head.hash};
      follows.insert(follows.end(), tail_.torn.begin(), tail_.torn.end());
      tail_.head.hash = tail_.torn.back();
      tail_.torn.clear();
      repair += ChainRecord(tail_.head, time, sandbox, kRecoverEvent,
                            Json::Object{{"follows", std::move(follows)}});
      repair += '\n';
    }
    std::string line = ChainRecord(tail_.head, time, sandbox, event, details);
    if (line.size() + 1024 > kMaxAuditLine) {
      return Failure{ErrorCode::kAudit, "the record is larger than the limit of 256MiB"};
    }
    line += '\n';
    STOCKADE_CHECK(WriteAll(file_.get(), repair));
    STOCKADE_CHECK(WriteAll(file_.get(), line));
    size_ = size + static_cast<int64_t>(repair.size() + line.size());
    line.pop_back();
    return line;
  }

  const std::string path_;
  Fd file_;
  struct stat opened_{};
  Duration patience_ = kPatience;
  int64_t size_ = -1;  // The file's, when tail_ was true of it.
  AuditTail tail_;
};

}  // namespace

Result<std::shared_ptr<AuditLog>> AuditLog::Open(const std::string& path) {
  if (path.empty()) return std::make_shared<MemoryLog>();
  auto log = std::make_shared<FileLog>(path);
  STOCKADE_CHECK(log->Check());
  return log;
}

}  // namespace stockade
