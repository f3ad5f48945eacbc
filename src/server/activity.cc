#include "server/activity.h"

#include "base/text.h"

namespace stockade::server {
namespace {

constexpr size_t kMaxKept = 200;
constexpr size_t kMaxKeptSize = 6000;

void Keep(std::deque<std::string>& records, const std::string& record) {
  if (records.size() == kMaxKept) records.pop_front();
  records.push_back(record);
}

}  // namespace

// Within a guest's text a quote is escaped, so that no such text can pass for a field.
std::string_view FieldOfRecord(std::string_view line, std::string_view name) {
  const std::string key = Concat('"', name, "\":\"");
  const size_t found = line.find(key);
  if (found == std::string_view::npos) return {};
  line.remove_prefix(found + key.size());
  return line.substr(0, line.find('"'));
}

void Activity::Note(std::string_view line) {
  const std::string_view event = FieldOfRecord(line, "event");
  if (event == "sample") return;
  ++events[std::string(event)];
  const size_t head = event.end() - line.begin() + 1;
  const std::string record =
      line.size() <= kMaxKeptSize
          ? std::string(line)
          : Concat(line.substr(0, head),
                   ",\"cut\":", Json(Abbreviate(line.substr(head + 1), 2000)).Dump(), '}');
  Keep(latest, record);
  if (event == "denied" || event == "approval" || event == "anomaly" || event == "kill" ||
      (event == "run.end" && FieldOfRecord(line, "status") != "ok")) {
    Keep(problems, record);
  }
}

void Activity::Count(const RunReport& report) {
  const double seconds = report.usage.wall_ms / 1000;
  ++runs[NameOf(report.status)];
  run_seconds += seconds;
  cpu_seconds += report.usage.cpu_ms / 1000;
  for (size_t bucket = 0; bucket < kSecondsBuckets.size(); ++bucket) {
    if (seconds <= kSecondsBuckets.at(bucket)) ++runs_within.at(bucket);
  }
}

}  // namespace stockade::server
