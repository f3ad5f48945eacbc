#include "cli/scan_sarif.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <string>
#include <system_error>
#include <utility>

#include "base/text.h"

namespace stockade {
namespace {

constexpr std::array<std::string_view, kScanLevels.size()> kSarifLevels = {"error", "warning",
                                                                           "note"};

Json Text(std::string_view text) { return Json::Object{{"text", text}}; }

// Viewers take a relative one from the repository's root, which in CI is the current folder.
std::string UriOf(const std::filesystem::path& given) {
  std::error_code ignored;
  const std::filesystem::path absolute =
      std::filesystem::absolute(given, ignored).lexically_normal();
  const std::filesystem::path relative =
      absolute.lexically_relative(std::filesystem::current_path(ignored));
  const bool inside = !relative.empty() && *relative.begin() != "..";
  std::string uri = inside ? "" : "file://";
  for (const unsigned char byte : (inside ? relative : absolute).native()) {
    constexpr std::string_view kDigits = "0123456789ABCDEF";
    constexpr std::string_view kPlain = "/-._~";
    const char character = static_cast<char>(byte);
    uri += std::isalnum(byte) != 0 || kPlain.find(character) != std::string_view::npos
               ? Concat(character)
               : Concat('%', kDigits[byte >> 4U], kDigits[byte & 15U]);
  }
  return uri;
}

// `place` has a line, and in a notebook also the line of the file itself. It may be null.
Json Locations(std::string_view path, const Json& place) {
  Json physical = Json::Object{{"artifactLocation", Json::Object{{"uri", UriOf(path)}}}};
  if (!place.is_null()) {
    const int64_t line = place["file_line"].IntegerOr(place["line"].IntegerOr(1));
    physical.Set("region", Json::Object{{"startLine", line}});
  }
  return Json::Array{Json(Json::Object{{"physicalLocation", std::move(physical)}})};
}

Json ResultOf(const Json& finding) {
  const std::string_view path = finding["path"].StringOr("");
  std::string message =
      Concat(MessageOf(finding), ". Use ", finding["replacement"].StringOr(""), '.');
  if (const Json* cell = finding.Find("cell")) {
    message =
        Concat("Cell ", cell->IntegerOr(0), ", line ", finding["line"].IntegerOr(0), ": ", message);
  }
  Json result = Json::Object{{"ruleId", finding["rule"]},
                             {"level", kSarifLevels.at(RankOfLevel(finding["level"].StringOr("")))},
                             {"message", Text(message)},
                             {"locations", Locations(path, finding)}};
  if (const Json* source = finding.Find("source")) {
    result.Set("relatedLocations", Locations(path, *source));
  }
  return result;
}

Json RuleOf(const Json& finding) {
  return Json::Object{{"id", finding["rule"]},
                      {"shortDescription", Text(finding["title"].StringOr(""))},
                      {"help", Text(Concat("Use ", finding["replacement"].StringOr(""), '.'))}};
}

Json InvocationOf(const ScanReport& report) {
  Json::Array notifications;
  const auto add = [&](const auto& notes, std::string_view level, std::string_view label) {
    for (const auto& [path, reason] : notes) {
      notifications.emplace_back(Json::Object{{"level", level},
                                              {"message", Text(Concat(label, reason))},
                                              {"locations", Locations(path, Json())}});
    }
  };
  add(report.unscanned, "warning", "Not scanned: ");
  add(report.skipped, "note", "Skipped: ");
  return Json::Object{{"executionSuccessful", true},
                      {"toolExecutionNotifications", std::move(notifications)}};
}

}  // namespace

Json ScanSarif(const ScanReport& report, std::string_view version) {
  Json::Array rules;
  Json::Array results;
  for (const Json& finding : report.findings) {
    Json rule = RuleOf(finding);
    if (std::ranges::count(rules, rule) == 0) rules.push_back(std::move(rule));
    results.push_back(ResultOf(finding));
  }
  const Json driver = Json::Object{{"name", "stockade"}, {"version", version}, {"rules", rules}};
  const Json run = Json::Object{{"tool", Json::Object{{"driver", driver}}},
                                {"invocations", Json::Array{InvocationOf(report)}},
                                {"results", std::move(results)}};
  return Json::Object{{"$schema",
                       "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/"
                       "sarif-schema-2.1.0.json"},
                      {"version", "2.1.0"},
                      {"runs", Json::Array{run}}};
}

}  // namespace stockade
