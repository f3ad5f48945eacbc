#include "tiers/docker/keeper/janitor.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <thread>

#include "base/clock.h"
#include "base/text.h"
#include "jail/report.h"
#include "jail/spec.h"
#include "tiers/docker/keeper/leftovers.h"

namespace stockade::docker {
namespace {

// How long an unanswered request may still take effect. What comes later is left to a sweep.
constexpr Duration kLateCreation = std::chrono::seconds(4);

}  // namespace

Status Janitor::Start() {
  STOCKADE_TRY(auto ends, jail::MakeReportSockets());
  process_ = fork();
  if (process_ < 0) return ErrnoFailure(ErrorCode::kTierUnavailable, "cannot start a process");
  socket_ = std::move(process_ > 0 ? ends.first : ends.second);
  if (process_ > 0) return {};

  ends.first = Fd();
  for (const int inherited :
       {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, jail::kReportDescriptor}) {
    close(inherited);
  }
  setsid();
  Serve();
  ClearUp();
  _exit(0);
}

void Janitor::Tell(News news, const std::string& container) {
  containers_[container] = news;
  (void)SendAll(socket_.get(), Concat(static_cast<char>(news), container));
}

void Janitor::Finish() {
  socket_ = Fd();
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(process_, &status, 0)) != process_ || status != 0) ClearUp();
}

void Janitor::Serve() {
  std::array<char, 256> packet{};
  for (ssize_t size = 0; (size = recv(socket_.get(), packet.data(), packet.size(), 0)) > 0;) {
    const auto news = static_cast<News>(packet[0]);
    const std::string name(&packet[1], static_cast<size_t>(size - 1));
    containers_[name] = news;
    if (news != News::kStarted) continue;
    std::erase_if(containers_, [&](const auto& other) {
      return other.first != name && RemoveContainer(engine_, other.first);
    });
    Sweep(engine_);
  }
}

void Janitor::ClearUp() const {
  if (containers_.empty()) return;
  const Instant end = Clock().Now() + kLateCreation;
  for (const auto& [name, news] : containers_) {
    while (!RemoveContainer(engine_, name) && news == News::kCreating && Clock().Now() < end &&
           engine::Ping(engine_.address()).ok()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  }
  for (const std::string& name : volumes_) RemoveVolume(engine_, name);
}

}  // namespace stockade::docker
