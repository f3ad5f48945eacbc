#include "cli/audit_command.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/fd.h"
#include "base/text.h"
#include "cli/failure_exit.h"
#include "cli/terminal_filter.h"
#include "gate/audit_reader.h"

namespace stockade {
namespace {

constexpr int kBroken = 1;
constexpr size_t kMaxShownValue = 300;
constexpr size_t kMaxShownCodeLines = 20;
constexpr size_t kOutputChunk = size_t{64} << 10U;

// Standard output, written in large pieces.
class Output {
 public:
  void Add(std::string_view text) {
    pending_ += text;
    if (pending_.size() >= kOutputChunk) Flush();
  }

  // The exit code. A broken chain counts for more than a reader that has left.
  int Finish(bool broken) {
    Flush();
    if (broken) return kBroken;
    if (error_ == 0) return 0;
    const Result<int> exit_code = ExitAfterWriteError(error_);
    return exit_code.ok() ? *exit_code : ReportFailure(exit_code.failure(), false);
  }

 private:
  void Flush() {
    if (error_ == 0 && !WriteAll(STDOUT_FILENO, pending_).ok()) error_ = errno;
    pending_.clear();
  }

  std::string pending_;
  int error_ = 0;
};

std::string DescribeBreak(const AuditBreak& broken) {
  if (broken.line == 0) return Concat("Broken: ", broken.reason, '.');
  return Concat("Broken at line ", broken.line, ": ", broken.reason, '.');
}

std::string Counted(int64_t count, std::string_view noun) {
  return Concat(count, ' ', noun, count == 1 ? "" : "s");
}

std::string DescribeReport(const AuditReport& report) {
  if (report.broken) return Concat(DescribeBreak(*report.broken), '\n');
  std::string text = Concat("The chain is intact: ", Counted(report.head.seq, "record"), ".\n");
  if (report.torn_lines > 0) {
    text += Concat("It has ", Counted(report.torn_lines, "torn line"),
                   ", as a crash or a full disk leaves.\n");
  }
  if (report.expected_head_seq) {
    text +=
        Concat("The given head is record ", *report.expected_head_seq, "; ",
               Counted(report.head.seq - *report.expected_head_seq, "record"), " came later.\n");
  }
  return Concat(text, "Head: ", report.head.hash, '\n');
}

Json ReportAsJson(const AuditReport& report) {
  Json json = Json::Object{{"ok", !report.broken},
                           {"records", report.head.seq},
                           {"head", report.head.hash},
                           {"torn_lines", report.torn_lines}};
  if (report.expected_head_seq) json.Set("given_head_seq", *report.expected_head_seq);
  if (report.broken) {
    json.Set("line", report.broken->line == 0 ? Json() : Json(report.broken->line));
    json.Set("error",
             Json::Object{{"code", NameOf(ErrorCode::kAudit)}, {"message", report.broken->reason}});
  }
  return json;
}

// Whatever is not one plain word stands in quotes, so that no value can pose as further fields.
std::string Show(const Json& value) {
  const std::string_view text = value.StringOr("");
  const bool word = !text.empty() && std::ranges::all_of(text, [](char letter) {
    return letter > ' ' && letter <= '~' && letter != '"' && letter != '=';
  });
  return EscapeForTerminal(Abbreviate(word ? std::string(text) : value.Dump(), kMaxShownValue));
}

std::string ShowCode(std::string_view code) {
  std::string text;
  for (size_t shown = 0; !code.empty() && shown < kMaxShownCodeLines; ++shown) {
    const std::string_view line = code.substr(0, code.find('\n'));
    code.remove_prefix(std::min(line.size() + 1, code.size()));
    text += Concat("    | ", EscapeForTerminal(Abbreviate(line, kMaxShownValue)), '\n');
  }
  if (code.empty()) return text;
  const int64_t more = std::ranges::count(code, '\n') + (code.ends_with('\n') ? 0 : 1);
  return Concat(text, "    … and ", Counted(more, "more line"), '\n');
}

std::string ShowRecord(const Json& record) {
  constexpr std::array<std::string_view, 8> kShownApart = {"version", "seq",  "time", "sandbox",
                                                           "event",   "prev", "code", "sql"};
  std::string text =
      Concat(Show(record["time"]), ' ', Show(record["sandbox"]), ' ', Show(record["event"]));
  for (const auto& [key, value] : *record.object()) {
    if (value.is_null() || std::ranges::count(kShownApart, key) > 0) continue;
    text += Concat(' ', Show(key), '=', Show(value));
  }
  return Concat(text, '\n', ShowCode(record["code"].StringOr("")),
                ShowCode(record["sql"].StringOr("")));
}

std::string ShowLine(const AuditLine& line, bool json) {
  if (json) return line.record != nullptr ? Concat(EscapeJson(line.record->Dump()), '\n') : "";
  std::string text;
  if (line.first_break != nullptr) {
    text = Concat("!! ", DescribeBreak(*line.first_break), " What follows is unverified.\n");
  }
  if (line.record != nullptr) return text + ShowRecord(*line.record);
  return Concat(text, "!! Line ", line.number, line.torn ? " is torn.\n" : " is no record.\n");
}

}  // namespace

int AuditVerifyCommand(const AuditVerifyOptions& options) {
  const std::string head = ToLower(Trim(options.head.value_or("")));
  if (options.head &&
      (head.size() != 64 || head.find_first_not_of("0123456789abcdef") != std::string::npos)) {
    return ReportFailure(
        {ErrorCode::kInvalid,
         Concat("--head takes the 64 hexadecimal digits that `audit verify` printed, not ",
                Quoted(*options.head))},
        options.json);
  }
  const Result<AuditReport> report = ReadAuditLog(
      options.path, options.head ? std::optional<std::string_view>(head) : std::nullopt);
  if (!report.ok()) return ReportFailure(report.failure(), options.json);

  Output output;
  output.Add(options.json ? Concat(ReportAsJson(*report).Dump(), '\n') : DescribeReport(*report));
  return output.Finish(report->broken.has_value());
}

int AuditShowCommand(const AuditShowOptions& options) {
  Output output;
  const Result<AuditReport> report = ReadAuditLog(
      options.path, std::nullopt,
      [&output, &options](const AuditLine& line) { output.Add(ShowLine(line, options.json)); });
  if (!report.ok()) return ReportFailure(report.failure(), options.json);
  const int exit_code = output.Finish(report->broken.has_value());
  if (report->broken) ReportFailure({ErrorCode::kAudit, DescribeBreak(*report->broken)}, false);
  return exit_code;
}

}  // namespace stockade
