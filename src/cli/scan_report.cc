#include "cli/scan_report.h"

#include <algorithm>

#include "base/text.h"

namespace stockade {
namespace {

std::string FindingText(const Json& finding) {
  const Json* cell = finding.Find("cell");
  const auto field = [&finding](std::string_view key) {
    return EscapeForTerminal(finding[key].StringOr(""));
  };
  return Concat(field("path"), cell ? Concat(":cell ", cell->IntegerOr(0)) : "", ':',
                finding["line"].IntegerOr(0), ": ", field("level"), ": ",
                EscapeForTerminal(MessageOf(finding)), "\n    ", field("code"), "\n    use ",
                field("replacement"), "\n\n");
}

std::string NotesText(const std::vector<PathNote>& notes, std::string_view label) {
  std::string text;
  for (const auto& [path, reason] : notes) {
    text += Concat(EscapeForTerminal(Concat(path, ": ", label, ": ", reason)), '\n');
  }
  return text.empty() ? text : text + '\n';
}

Json NotesJson(const std::vector<PathNote>& notes) {
  Json::Array list;
  for (const auto& [path, reason] : notes) {
    list.emplace_back(Json::Object{{"path", path}, {"reason", reason}});
  }
  return list;
}

}  // namespace

size_t RankOfLevel(std::string_view level) {
  return std::ranges::find(kScanLevels, level) - kScanLevels.begin();
}

std::string MessageOf(const Json& finding) {
  std::string message(finding["message"].StringOr(""));
  const Json& source = finding["source"];
  if (source.is_null()) return message;
  const Json* cell = source.Find("cell");
  return Concat(message, " (from ", source["what"].StringOr(""), ", ",
                cell ? Concat("cell ", cell->IntegerOr(0), ", ") : "", "line ",
                source["line"].IntegerOr(0), ')');
}

std::string ScanText(const ScanReport& report) {
  std::string text;
  for (const Json& finding : report.findings) text += FindingText(finding);
  text += NotesText(report.skipped, "skipped") + NotesText(report.unscanned, "not scanned");
  const auto [high, medium, low] = report.counts;
  text += Concat(report.scanned, report.scanned == 1 ? " file" : " files", " scanned: ", high,
                 " high, ", medium, " medium, ", low, " low");
  if (report.findings.size() < high + medium + low) text += " (--all lists the low ones)";
  if (!report.unscanned.empty()) text += Concat("; ", report.unscanned.size(), " not scanned");
  return text + '\n';
}

Json ScanJson(const ScanReport& report, bool ok) {
  Json::Object counts;
  for (const std::string_view level : kScanLevels) {
    counts.emplace_back(level, report.counts.at(RankOfLevel(level)));
  }
  return Json::Object{{"ok", ok},
                      {"scanned", report.scanned},
                      {"counts", std::move(counts)},
                      {"findings", report.findings},
                      {"skipped", NotesJson(report.skipped)},
                      {"unscanned", NotesJson(report.unscanned)}};
}

}  // namespace stockade
