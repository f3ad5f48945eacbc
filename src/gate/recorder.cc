#include "gate/recorder.h"

namespace stockade {

Status Recorder::Record(std::string_view event, const Json& details) {
  STOCKADE_TRY(std::string line, log_->Append(clock_.WallNow(), sandbox_, event, details));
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
