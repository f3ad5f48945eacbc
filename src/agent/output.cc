#include "agent/output.h"

#include <algorithm>
#include <utility>

namespace stockade::agent {
namespace {

constexpr size_t kMaxTail = 1024;
constexpr size_t kMaxUnsent = size_t{64} << 10U;

void KeepLast(size_t size, std::string_view bytes, std::string& kept) {
  kept += bytes.substr(bytes.size() - std::min(bytes.size(), size));
  kept.erase(0, kept.size() - std::min(kept.size(), size));
}

}  // namespace

Output::Output(EventLoop& loop, Uplink& uplink, MessageKind kind, Pipe pipe)
    : uplink_(uplink),
      kind_(kind),
      writer_(std::move(pipe.writer)),
      reader_(loop, std::move(pipe.reader), [this](std::string_view bytes) { OnData(bytes); }) {}

void Output::BeginRun() {
  in_run_ = true;
  tail_.clear();
  if (!unsent_.empty()) uplink_.Send({kind_, 0, "", std::exchange(unsent_, {})});
}

void Output::EndRun() {
  reader_.Drain();
  in_run_ = false;
}

void Output::OnData(std::string_view bytes) {
  if (!in_run_) {
    KeepLast(kMaxUnsent, bytes, unsent_);
    return;
  }
  KeepLast(kMaxTail, bytes, tail_);
  uplink_.Send({kind_, 0, "", std::string(bytes)});
  uplink_.Throttle(reader_);
}

}  // namespace stockade::agent
