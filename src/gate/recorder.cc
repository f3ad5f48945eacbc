#include "gate/recorder.h"

#include <algorithm>

#include "gate/redactor.h"

namespace stockade {
namespace {

// The names of a record's own fields stay, whatever the secrets are.
Json Redacted(Json details, const Redactor& redactor) {
  if (Json::Object* fields = details.object()) {
    for (auto& [name, value] : *fields) {
      if (value.integer() == nullptr) value = redactor.RedactJson(std::move(value));
    }
  }
  return details;
}

}  // namespace

Recorder::Recorder(std::shared_ptr<AuditLog> log, std::string sandbox, const Clock& clock)
    : log_(std::move(log)), sandbox_(std::move(sandbox)), clock_(clock) {
  using enum Figure;
  for (const Figure figure : {kConnections, kRequests, kToolCalls, kDenials, kFilesRefused}) {
    counts_[figure] = {0, Source::kSupervisor, figure != kFilesRefused};
  }
}

void Recorder::Count(std::string_view event, const Json& details) {
  if (event == "tool.call") {
    ++counts_[Figure::kToolCalls].value;
  } else if (event == "network" || event == "query") {
    const std::string_view action = details["action"].StringOr("");
    if (action == "connect") ++counts_[Figure::kConnections].value;
    if (action == "request" || action == "statement") ++counts_[Figure::kRequests].value;
  } else if (event == "denied" && details["kind"].StringOr("") == "file") {
    ++counts_[Figure::kFilesRefused].value;
  } else if (event == "denied") {
    // Refused lookups come in batches. So do dropped packets, but their sender cannot tell.
    const bool lookups = details["protocol"].StringOr("") == "dns";
    counts_[Figure::kDenials].value +=
        lookups ? std::clamp<int64_t>(details["count"].IntegerOr(1), 1, 1'000'000) : 1;
  }
}

Status Recorder::Record(std::string_view event, const Json& details) {
  const Json redacted = secrets_ != nullptr ? Redacted(details, Redactor(*secrets_, {})) : Json();
  STOCKADE_TRY(std::string line, log_->Append(clock_.WallNow(), sandbox_, event,
                                              secrets_ != nullptr ? redacted : details));
  Count(event, details);
  kept_bytes_ += line.size();
  kept_.push_back(std::move(line));
  while (kept_.size() > kMaxKeptRecords || (kept_bytes_ > kMaxKeptBytes && kept_.size() > 1)) {
    kept_bytes_ -= kept_.front().size();
    kept_.pop_front();
  }
  if (listener_) listener_(kept_.back());
  return {};
}

std::string Recorder::Latest() const {
  std::string text = "[";
  for (const std::string& line : kept_) {
    if (text.size() > 1) text += ',';
    text += line;
  }
  text += ']';
  return text;
}

}  // namespace stockade
