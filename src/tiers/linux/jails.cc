#include "tiers/linux/jails.h"

#include <algorithm>
#include <chrono>
#include <random>
#include <thread>
#include <utility>

#include "base/text.h"

namespace stockade {
namespace {

using std::chrono::milliseconds;

// Long enough for the caller's own first messages to go ahead.
constexpr Duration kSpareDelay = milliseconds(1);
constexpr Duration kSpareLife = milliseconds(2000);
constexpr Duration kClearingInterval = milliseconds(50);

// Supervisors in different PID namespaces may share a cgroup, so an id would not be unique.
uint64_t RandomNumber() {
  std::random_device device;
  return std::uniform_int_distribution<uint64_t>()(device);
}

}  // namespace

Jails::Jails(EventLoop& loop, std::string program, OwnCgroups cgroups, bool spares)
    : loop_(loop),
      program_(std::move(program)),
      cgroups_(std::move(cgroups)),
      spares_(spares),
      last_number_(RandomNumber()),
      spare_timer_(loop),
      clearing_(loop) {}

// A living jail clears up by itself, also after we have exited. One that we had to kill cannot.
Jails::~Jails() {
  DropSpare();
  int attempts = 200;
  for (JailHandle& jail : dismissed_) {
    if (!jail.agent().dead()) jail.agent().Release();
    while (jail.agent().dead() && !jail.Cleared() && --attempts > 0) {
      std::this_thread::sleep_for(milliseconds(5));
    }
  }
}

Result<JailHandle> Jails::Take(jail::Spec spec, const std::shared_ptr<const void>& files) {
  if (!spares_) return Start(std::move(spec));
  std::string text = spec.Dump();
  // A mount must show what is at its path now, so it is never made ahead.
  const bool repeated =
      text == last_spec_ && files == last_files_.lock() &&
      std::ranges::count(spec.steps, jail::Step::Kind::kMount, &jail::Step::kind) == 0;
  last_spec_ = std::move(text);
  last_files_ = files;

  if (!repeated || (spare_ && spare_->agent().dead())) DropSpare();
  if (repeated) spare_timer_.Set(kSpareDelay, [this, spec] { StartSpare(spec); });
  if (!spare_) return Start(std::move(spec));
  return *std::exchange(spare_, std::nullopt);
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

// If this fails, the next caller finds out why for itself.
void Jails::StartSpare(const jail::Spec& spec) {
  if (Result<JailHandle> jail = Start(spec); jail.ok()) spare_ = *std::move(jail);
  spare_timer_.Set(kSpareLife, [this] { DropSpare(); });
}

void Jails::DropSpare() {
  spare_timer_.Cancel();
  if (spare_) Dismiss(*std::exchange(spare_, std::nullopt));
}

void Jails::ScheduleClearing() {
  clearing_.Set(kClearingInterval, [this] {
    dismissed_.remove_if([](JailHandle& jail) { return jail.Cleared(); });
    if (!dismissed_.empty()) ScheduleClearing();
  });
}

}  // namespace stockade
