// Clocks, waiting and random numbers.
#include <sys/random.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <vector>

#include "worker/fs/wasi_functions.h"

namespace stockade::wasi {
namespace {

constexpr uint32_t kRealClock = 0;
constexpr uint32_t kMonotonicClock = 1;
constexpr uint32_t kLastClock = 3;  // 2 and 3 count the CPU time of the process and the thread.
constexpr uint64_t kSecond = 1'000'000'000;
constexpr uint64_t kLongestSleep = kSecond * 3600 * 24 * 365;
constexpr uint32_t kMaxSubscriptions = 4096;

struct Subscription {
  static constexpr uint8_t kClock = 0;
  static constexpr uint8_t kLastType = 2;  // 1 and 2 wait to read and to write.
  static constexpr uint16_t kAbsolute = 1;

  uint64_t user_data;
  uint8_t type;
  alignas(8) uint32_t clock_or_fd;
  uint64_t timeout;
  uint64_t precision;
  uint16_t flags;
};
static_assert(sizeof(Subscription) == 48);

struct Event {
  uint64_t user_data = 0;
  uint8_t type = 0;
  int error = 0;
  uint64_t delay = 0;
};

uint64_t ReadClock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<uint64_t>(time.tv_sec) * kSecond + static_cast<uint64_t>(time.tv_nsec);
}

uint64_t Now(uint32_t clock) {
  return ReadClock(clock == kRealClock ? CLOCK_REALTIME : CLOCK_MONOTONIC);
}

// The worker's own clock would count other sandboxes. A guest may get another thread for each run,
// so this adds up steps, and never goes back.
uint64_t CpuTime(Wasi& wasi) {
  const uint64_t now = ReadClock(CLOCK_THREAD_CPUTIME_ID);
  if (wasi.thread_cpu_time != 0 && now > wasi.thread_cpu_time) {
    wasi.cpu_time += now - wasi.thread_cpu_time;
  }
  wasi.thread_cpu_time = now;
  return wasi.cpu_time;
}

// Descriptors are always ready: all of standard input is there when a run starts.
Event Expect(const Call& call, const Subscription& subscription) {
  Event event{subscription.user_data, subscription.type};
  if (subscription.type != Subscription::kClock) {
    if (call.Find(subscription.clock_or_fd) == nullptr) event.error = EBADF;
  } else if (subscription.clock_or_fd > kMonotonicClock) {
    event.error = EINVAL;
  } else if ((subscription.flags & Subscription::kAbsolute) == 0) {
    event.delay = subscription.timeout;
  } else {
    event.delay =
        subscription.timeout - std::min(subscription.timeout, Now(subscription.clock_or_fd));
  }
  event.delay = std::min(event.delay, kLongestSleep);
  return event;
}

}  // namespace

int ClockResGet(const Call& call, uint32_t clock, Address result) {
  return clock > kLastClock ? EINVAL : call.memory.Store(result, uint64_t{1});
}

int ClockTimeGet(const Call& call, uint32_t clock, uint64_t /*precision*/, Address result) {
  if (clock > kLastClock) return EINVAL;
  return call.memory.Store(result, clock <= kMonotonicClock ? Now(clock) : CpuTime(call.wasi));
}

int EmptyListSizesGet(const Call& call, Address count, Address size) {
  const int error = call.memory.Store(count, uint32_t{0});
  return error != 0 ? error : call.memory.Store(size, uint32_t{0});
}

int PollOneoff(const Call& call, Address subscriptions, Address events, uint32_t count,
               Address done) {
  if (count == 0 || count > kMaxSubscriptions) return EINVAL;
  std::vector<Event> expected;
  for (uint64_t i = 0; i < count; ++i) {
    Subscription subscription{};
    if (const int error = call.memory.Load(subscriptions + i * sizeof subscription, subscription)) {
      return error;
    }
    if (subscription.type > Subscription::kLastType) return EINVAL;
    expected.push_back(Expect(call, subscription));
  }
  const uint64_t delay = std::ranges::min(expected, {}, &Event::delay).delay;
  if (delay > 0 && !call.wasi.host.Sleep(Duration(delay))) return EINTR;

  uint32_t stored = 0;
  for (const Event& event : expected) {
    if (event.delay > delay) continue;
    const std::array<uint64_t, 4> record = {event.user_data,
                                            ToWasiErrno(event.error) | uint64_t{event.type} << 16};
    if (const int error = call.memory.Store(events + stored * sizeof record, record)) return error;
    ++stored;
  }
  return call.memory.Store(done, stored);
}

int RandomGet(const Call& call, Address buffer, uint32_t size) {
  const auto out = call.memory.Slice(buffer, size);
  if (!out) return EFAULT;
  for (size_t done = 0; done < size;) {
    if (done >= kMaxFileData && call.Interrupted()) return EINTR;
    const ssize_t count = getrandom(out->data() + done, std::min(size - done, kMaxFileData), 0);
    if (count < 0 && errno != EINTR) return errno;
    done += static_cast<size_t>(std::max<ssize_t>(count, 0));
  }
  return 0;
}

}  // namespace stockade::wasi
