#include "tiers/linux/jails.h"

#include <chrono>
#include <random>
#include <thread>
#include <utility>

#include "base/text.h"

namespace stockade {
namespace {

using std::chrono::milliseconds;

constexpr Duration kClearingInterval = milliseconds(50);

// Supervisors in different PID namespaces may share a cgroup, so an id would not be unique.
uint64_t RandomNumber() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

}  // namespace

Jails::Jails(EventLoop& loop, std::string program, OwnCgroups cgroups)
    : loop_(loop),
      program_(std::move(program)),
      cgroups_(std::move(cgroups)),
      last_number_(RandomNumber()),
      clearing_(loop) {}

// A living jail clears up by itself, also after we have exited. One that we had to kill cannot.
Jails::~Jails() {
  int attempts = 200;
  for (JailHandle& jail : dismissed_) {
    if (!jail.agent().dead()) jail.agent().Release();
    while (jail.agent().dead() && !jail.Cleared() && --attempts > 0) {
      std::this_thread::sleep_for(milliseconds(5));
    }
  }
}

void Jails::Dismiss(JailHandle jail) {
  jail.Dismiss();
  dismissed_.push_back(std::move(jail));
  if (dismissed_.size() == 1) ScheduleClearing();
}

Result<JailHandle> Jails::Start(jail::Spec spec) {
  spec.turn = ++last_number_;
  spec.cgroup = cgroups_.Child(Concat(last_number_));
  return JailHandle::Start(loop_, program_, spec);
}

void Jails::ScheduleClearing() {
  clearing_.Set(kClearingInterval, [this] {
    dismissed_.remove_if([](JailHandle& jail) { return jail.Cleared(); });
    if (!dismissed_.empty()) ScheduleClearing();
  });
}

}  // namespace stockade
