#include "gate/recorder.h"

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

Status Recorder::Record(std::string_view event, const Json& details) {
  const Json redacted = secrets_ != nullptr ? Redacted(details, Redactor(*secrets_, {})) : Json();
  STOCKADE_TRY(std::string line, log_->Append(clock_.WallNow(), sandbox_, event,
                                              secrets_ != nullptr ? redacted : details));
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
