#include "gate/audit_format.h"

#include <chrono>

#include "base/text.h"
#include "gate/sha256.h"

namespace stockade {
namespace {

// As in 2026-01-31T09:05:00.000123Z.
void AppendTime(WallTime time, std::string& line) {
  const auto append = [&line](int64_t number, size_t width, char after) {
    line.append(width, '0');
    for (size_t i = 1; i <= width; ++i, number /= 10) {
      line[line.size() - i] = static_cast<char>('0' + (number % 10));
    }
    line += after;
  };
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(std::chrono::floor<std::chrono::microseconds>(time - day));
  append(static_cast<int>(date.year()), 4, '-');
  append(static_cast<unsigned>(date.month()), 2, '-');
  append(static_cast<unsigned>(date.day()), 2, 'T');
  append(clock.hours().count(), 2, ':');
  append(clock.minutes().count(), 2, ':');
  append(clock.seconds().count(), 2, '.');
  append(clock.subseconds().count(), 6, 'Z');
}

}  // namespace

std::string FormatTime(WallTime time) {
  std::string text;
  AppendTime(time, text);
  return text;
}

std::string ChainRecord(AuditHead& head, WallTime time, std::string_view sandbox,
                        std::string_view event, const Json& details) {
  std::string line;
  line.reserve(320);
  line += R"({"version":1,"seq":)";
  line += std::to_string(head.seq + 1);
  line += R"(,"time":")";
  AppendTime(time, line);
  line += R"(","sandbox":)";
  Json(sandbox).DumpTo(line);
  line += R"(,"event":)";
  Json(event).DumpTo(line);
  if (details.object() != nullptr && !details.object()->empty()) {
    // The members alone: the opening brace becomes a comma, and the closing one goes.
    const size_t brace = line.size();
    details.DumpTo(line);
    line[brace] = ',';
    line.pop_back();
  }
  line += R"(,"prev":")";
  line += head.hash;
  line += "\"}";
  head = {head.seq + 1, Sha256(line)};
  return line;
}

Result<Json> ParseRecord(std::string_view line) {
  if (line.starts_with("\xEF\xBB\xBF") || line.starts_with("\xFF\xFE") ||
      line.starts_with("\xFE\xFF") || line.ends_with('\r')) {
    return Failure{ErrorCode::kAudit,
                   "it has a byte-order mark or a CRLF, so the file was converted after it was "
                   "written; the hashes are of the original bytes"};
  }
  if (Trim(line).empty()) return Failure{ErrorCode::kAudit, "it is an empty line"};
  Result<Json> parsed = Json::Parse(line);
  if (!parsed.ok()) return Failure{ErrorCode::kAudit, "it is not valid JSON"};
  const Json& record = *parsed;
  const int64_t version = record["version"].IntegerOr(0);
  if (version > kAuditVersion) {
    return Failure{ErrorCode::kAudit,
                   Concat("it has version ", version, ", and this release reads version 1")};
  }
  const int64_t seq = record["seq"].IntegerOr(0);
  if (version != kAuditVersion || seq < 1 || seq >= (int64_t{1} << 62U) ||
      record["event"].string() == nullptr || record["prev"].string() == nullptr) {
    return Failure{ErrorCode::kAudit, "it is not an audit record"};
  }
  return parsed;
}

bool IsTorn(std::string_view line, bool ended) {
  // After a power cut, a file can end in zeros.
  if (!line.starts_with('{') && !line.starts_with('\0')) return false;
  return ended ? line.ends_with(kTornMark) : !Json::Check(std::string(line)).ok();
}

}  // namespace stockade
