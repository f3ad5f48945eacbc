#include "server/metrics.h"

#include <unistd.h>

#include <fstream>
#include <vector>

#include "base/text.h"

namespace stockade::server {
namespace {

// Labels hold only tenants' names and words of our own, so nothing needs escaping.
class Page {
 public:
  void Begin(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    text_ += Concat("# HELP ", name, ' ', help, "\n# TYPE ", name, ' ', type, '\n');
  }
  void Add(const std::string& labels, const Json& value, std::string_view suffix = "") {
    text_ += Concat(name_, suffix, labels.empty() ? "" : Concat('{', labels, '}'), ' ',
                    value.Dump(), '\n');
  }
  const std::string& text() const { return text_; }

 private:
  std::string name_;
  std::string text_;
};

std::string Labels(const Tenant& tenant, std::string_view name = "", std::string_view value = "") {
  return Concat("tenant=\"", tenant.name(), '"',
                name.empty() ? "" : Concat(',', name, "=\"", value, '"'));
}

void AddRunSeconds(Page& page, const Tenant& tenant) {
  const Activity& activity = tenant.activity;
  int64_t count = 0;
  for (const auto& [status, runs] : activity.runs) count += runs;
  for (size_t bucket = 0; bucket < Activity::kSecondsBuckets.size(); ++bucket) {
    page.Add(Labels(tenant, "le", Json(Activity::kSecondsBuckets.at(bucket)).Dump()),
             activity.runs_within.at(bucket), "_bucket");
  }
  page.Add(Labels(tenant, "le", "+Inf"), count, "_bucket");
  page.Add(Labels(tenant), activity.run_seconds, "_sum");
  page.Add(Labels(tenant), count, "_count");
}

void AddServer(Page& page, const Site& site) {
  page.Begin("stockade_http_replies_total", "counter", "Replies, by status.");
  for (const auto& [status, count] : site.replies) page.Add(Concat("code=\"", status, '"'), count);
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  page.Begin("process_resident_memory_bytes", "gauge", "Of the server, without its sandboxes.");
  page.Add("", pages * sysconf(_SC_PAGESIZE));
}

}  // namespace

std::string WriteMetrics(const Site& site, const Tenant* scope) {
  std::vector<const Tenant*> tenants;
  for (const Tenant& tenant : site.tenants) {
    if (scope == nullptr || scope == &tenant) tenants.push_back(&tenant);
  }
  Page page;
  const auto add_each = [&](const char* name, const char* type, const char* help, auto value) {
    page.Begin(name, type, help);
    for (const Tenant* tenant : tenants) page.Add(Labels(*tenant), value(*tenant));
  };
  add_each("stockade_sandboxes", "gauge", "Open sandboxes.",
           [](const Tenant& tenant) { return tenant.sandboxes.used(); });
  add_each("stockade_runs_running", "gauge", "Runs that go on.",
           [&site](const Tenant& tenant) { return site.admission.Running(tenant); });
  add_each("stockade_runs_queued", "gauge", "Runs that wait to start.",
           [&site](const Tenant& tenant) { return site.admission.Waiting(tenant); });
  add_each("stockade_runs_refused_total", "counter", "Runs that the queue turned away.",
           [](const Tenant& tenant) { return tenant.activity.refused_runs; });
  add_each("stockade_run_cpu_seconds_total", "counter", "CPU time of ended runs.",
           [](const Tenant& tenant) { return tenant.activity.cpu_seconds; });
  page.Begin("stockade_runs_total", "counter", "Ended runs, by status.");
  for (const Tenant* tenant : tenants) {
    for (const auto& [status, count] : tenant->activity.runs)
      page.Add(Labels(*tenant, "status", status), count);
  }
  page.Begin("stockade_events_total", "counter", "Audit records, by event.");
  for (const Tenant* tenant : tenants) {
    for (const auto& [event, count] : tenant->activity.events)
      page.Add(Labels(*tenant, "event", event), count);
  }
  page.Begin("stockade_run_seconds", "histogram", "Wall time of ended runs.");
  for (const Tenant* tenant : tenants) AddRunSeconds(page, *tenant);
  if (scope == nullptr) AddServer(page, site);
  return page.text();
}

}  // namespace stockade::server
