#include "gate/audit_reader.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/fd.h"
#include "base/text.h"
#include "gate/sha256.h"

namespace stockade {
namespace {

class ChainChecker {
 public:
  ChainChecker(std::optional<std::string_view> expected_head,
               const std::function<void(const AuditLine&)>& visit)
      : expected_head_(expected_head), visit_(visit) {
    NoteHead();
  }

  bool wants_more() const { return !report_.broken || visit_; }

  void Add(std::string_view text, bool ended) {
    const Result<Json> record = ParseRecord(text);
    AuditLine line{.number = ++lines_,
                   .record = record.ok() ? &*record : nullptr,
                   .torn = !record.ok() && IsTorn(text, ended)};
    if (!report_.broken) {
      const std::string reason = line.torn     ? AddTorn(text)
                                 : record.ok() ? AddRecord(*record, text)
                                               : record.failure().message;
      if (!reason.empty()) line.first_break = &report_.broken.emplace(AuditBreak{lines_, reason});
    }
    if (visit_) visit_(line);
  }

  AuditReport Stop(std::string reason) {
    if (!report_.broken) report_.broken = AuditBreak{lines_ + 1, std::move(reason)};
    return report_;
  }

  AuditReport Finish() {
    if (!report_.broken && expected_head_ && !report_.expected_head_seq) {
      report_.broken = AuditBreak{
          0, "no record has the expected head's hash, so the log was shortened or rewritten"};
    }
    return report_;
  }

 private:
  // This and AddRecord give the reason why the line breaks the chain, or nothing.
  std::string AddTorn(std::string_view text) {
    if (unclaimed_.empty()) unclaimed_.emplace_back(report_.head.hash);
    unclaimed_.emplace_back(Sha256(text));
    ++report_.torn_lines;
    return unclaimed_.size() > kMaxTornLines + 1 ? "too many torn lines come in a row" : "";
  }

  std::string AddRecord(const Json& record, std::string_view text) {
    // Only the record that recovered from them can vouch for torn lines, and for what they follow.
    if (!unclaimed_.empty() &&
        (record["event"].StringOr("") != kRecoverEvent || record["follows"] != Json(unclaimed_))) {
      return "it follows a torn line that it does not account for";
    }
    const int64_t seq = record["seq"].IntegerOr(0);
    if (seq != report_.head.seq + 1) {
      return Concat("its seq is ", seq, " where ", report_.head.seq + 1,
                    " is due, so records were removed, added or moved");
    }
    if (record["prev"] != (unclaimed_.empty() ? Json(report_.head.hash) : unclaimed_.back())) {
      if (lines_ == 1) return "its prev is not that of a first record";
      return Concat("its prev is not the hash of line ", lines_ - 1,
                    ", so one of the two was changed");
    }
    unclaimed_.clear();
    report_.head = {seq, Sha256(text)};
    NoteHead();
    return "";
  }

  void NoteHead() {
    if (expected_head_ == report_.head.hash) report_.expected_head_seq = report_.head.seq;
  }

  const std::optional<std::string_view> expected_head_;
  const std::function<void(const AuditLine&)>& visit_;
  AuditReport report_;
  int64_t lines_ = 0;
  Json::Array unclaimed_;  // The hashes of the last record and of the torn lines after it, if any.
};

}  // namespace

Result<AuditReport> ReadAuditLog(const std::string& path,
                                 std::optional<std::string_view> expected_head,
                                 const std::function<void(const AuditLine&)>& visit) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return ErrnoFailure(ErrorCode::kInvalid, Concat("cannot open ", path));

  ChainChecker checker(expected_head, visit);
  std::string buffer(size_t{1} << 16U, '\0');
  std::string line;
  while (checker.wants_more()) {
    const ssize_t count = read(file.get(), buffer.data(), buffer.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return ErrnoFailure(ErrorCode::kInvalid, Concat("cannot read ", path));
    if (count == 0) break;
    std::string_view rest(buffer.data(), static_cast<size_t>(count));
    for (size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;) {
      line += rest.substr(0, end);
      checker.Add(line, true);
      line.clear();
      rest.remove_prefix(end + 1);
    }
    line += rest;
    if (line.size() > kMaxAuditLine) return checker.Stop("it is longer than any record");
  }
  if (!line.empty()) checker.Add(line, false);
  return checker.Finish();
}

}  // namespace stockade
