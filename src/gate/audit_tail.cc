#include "gate/audit_tail.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "gate/sha256.h"

namespace stockade {
namespace {

Result<std::string> ReadRange(int file, int64_t start, int64_t end) {
  std::string bytes(static_cast<size_t>(end - start), '\0');
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count =
        pread(file, bytes.data() + done, bytes.size() - done, start + static_cast<int64_t>(done));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return ErrnoFailure(ErrorCode::kAudit, "it cannot be read");
    if (count == 0) return Failure{ErrorCode::kAudit, "it shrank while it was being read"};
    done += static_cast<size_t>(count);
  }
  return bytes;
}

// The line that stops at `end`, with its newline if it has one.
Result<std::string> ReadLineBefore(int file, int64_t end) {
  for (int64_t reach = 1024;; reach *= 4) {
    const int64_t start = std::max<int64_t>(end - reach, 0);
    STOCKADE_TRY(std::string bytes, ReadRange(file, start, end));
    const size_t newline = std::string_view(bytes).substr(0, bytes.size() - 1).rfind('\n');
    if (newline != std::string::npos) return bytes.substr(newline + 1);
    if (start == 0) return bytes;
    if (bytes.size() >= kMaxAuditLine)
      return Failure{ErrorCode::kAudit, "its last line is too long"};
  }
}

}  // namespace

Result<AuditTail> ReadAuditTail(int file, int64_t size) {
  AuditTail tail;
  for (int64_t end = size; end > 0;) {
    STOCKADE_TRY(std::string line, ReadLineBefore(file, end));
    end -= static_cast<int64_t>(line.size());
    const bool ended = line.ends_with('\n');
    if (ended) line.pop_back();

    const Result<Json> record = ParseRecord(line);
    if (record.ok()) {
      if (!ended) tail.closing = "\n";
      tail.head = {(*record)["seq"].IntegerOr(0), Sha256(line)};
      break;
    }
    if (!IsTorn(line, ended) || tail.torn.size() == kMaxTornLines) {
      return Failure{ErrorCode::kAudit,
                     Concat("its last line cannot be continued, as ", record.failure().message,
                            "; move the file aside, or choose another path")};
    }
    if (!ended) {
      line += kTornMark;
      tail.closing = Concat(kTornMark, '\n');
    }
    tail.torn.insert(tail.torn.begin(), Sha256(line));
  }
  return tail;
}

}  // namespace stockade
