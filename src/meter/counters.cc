#include "meter/counters.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstring>
#include <set>
#include <utility>

#include "base/sys_jail.h"
#include "base/text.h"
#include "meter/calls.h"

namespace stockade::meter {
namespace {

// One message with a byte, and room for a descriptor for each figure.
struct Parcel {
  char byte = 0;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(kFigureCount * sizeof(int))> control{};
  iovec part{&byte, 1};
  msghdr message{.msg_iov = &part,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
};

// Ours is attached nowhere, so the host's mounts stay as they are.
Fd OpenTraceFolder() {
  const Fd context(sys::FsOpen("tracefs"));
  if (context.valid() && sys::FsCreate(context.get()) == 0) {
    if (Fd folder(sys::FsMount(context.get(), 0)); folder.valid()) return folder;
  }
  return Fd(open("/sys/kernel/tracing", O_PATH | O_CLOEXEC));
}

Result<uint64_t> FindTracePoint(const Fd& folder, std::string_view name) {
  const Fd file(openat(folder.get(), Concat("events/", name, "/id").c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) {
    return ErrnoFailure(ErrorCode::kTierUnavailable, Concat("cannot find the trace point ", name));
  }
  STOCKADE_TRY(const std::string text, ReadAll(file.get(), 32, name));
  uint64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// It stays off in the agent. Each child inherits it, and turns it on with its exec.
Result<Fd> Count(uint64_t point, const std::string& filter, pid_t agent) {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_TRACEPOINT;
  attributes.size = sizeof attributes;
  attributes.config = point;
  attributes.disabled = 1;
  attributes.inherit = 1;
  attributes.enable_on_exec = 1;
  Fd event(sys::OpenPerfEvent(&attributes, agent));
  if (!event.valid() ||
      (!filter.empty() && ioctl(event.get(), PERF_EVENT_IOC_SET_FILTER, filter.c_str()) != 0)) {
    return ErrnoFailure(ErrorCode::kTierUnavailable, "cannot open a perf counter");
  }
  return event;
}

// While a child has all of its parent's events, the kernel may swap their two sets. The child's
// exec would then turn on the originals, and use up `enable_on_exec` for all later children. An
// event that no child inherits keeps the sets apart.
Result<Fd> KeepApart(pid_t agent) {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.size = sizeof attributes;
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.disabled = 1;
  Fd event(sys::OpenPerfEvent(&attributes, agent));
  if (!event.valid()) return ErrnoFailure(ErrorCode::kTierUnavailable, "cannot open a perf event");
  return event;
}

// One on the host is enough: the name is taken for as long as the result is open.
Fd TakeTurnToLinger() {
  constexpr std::string_view kName = "stockade-counters";
  sockaddr_un address{.sun_family = AF_UNIX};
  std::ranges::copy(kName, &address.sun_path[1]);
  Fd turn(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(turn.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return {};
  return turn;
}

}  // namespace

Result<Counters> Counters::Attach(pid_t agent) {
  const Fd folder = OpenTraceFolder();
  STOCKADE_TRY(const uint64_t call_ended, FindTracePoint(folder, "raw_syscalls/sys_exit"));
  STOCKADE_TRY(const uint64_t task_made, FindTracePoint(folder, "task/task_newtask"));
  Counters counters;
  for (const CallRule& rule : CallRules()) {
    STOCKADE_TRY(Fd event, Count(call_ended, rule.Filter(), agent));
    counters.events_.push_back(std::move(event));
  }
  STOCKADE_TRY(Fd event, Count(task_made, Concat("!(clone_flags & ", CLONE_THREAD, ')'), agent));
  counters.events_.push_back(std::move(event));
  STOCKADE_TRY(counters.events_.emplace_back(), KeepApart(agent));
  return counters;
}

bool Counters::Send(int socket) const {
  Parcel parcel;
  const size_t size = events_.size() * sizeof(int);
  const cmsghdr header{
      .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  std::memcpy(parcel.control.data(), &header, sizeof header);
  for (size_t i = 0; i < events_.size(); ++i) {
    const int event = events_[i].get();
    std::memcpy(&parcel.control.at(CMSG_LEN(i * sizeof event)), &event, sizeof event);
  }
  parcel.message.msg_controllen = CMSG_SPACE(size);
  return sendmsg(socket, &parcel.message, MSG_NOSIGNAL) > 0;
}

Counters Counters::Receive(int socket) {
  Parcel parcel;
  Counters counters;
  if (TEMP_FAILURE_RETRY(recvmsg(socket, &parcel.message, MSG_CMSG_CLOEXEC)) <= 0) return {};
  const cmsghdr* header = CMSG_FIRSTHDR(&parcel.message);
  for (size_t at = CMSG_LEN(0); header != nullptr && at < header->cmsg_len; at += sizeof(int)) {
    int event = -1;
    std::memcpy(&event, &parcel.control.at(at), sizeof event);
    counters.events_.emplace_back(event);
  }
  if (counters.events_.size() != CallRules().size() + 2) return {};
  return counters;
}

Figures Counters::Read() const {
  Figures figures;
  for (size_t i = 0; i + 1 < events_.size(); ++i) {
    const Figure figure =
        i < CallRules().size() ? CallRules()[i].figure : Figure::kProcessesStarted;
    if (int64_t count = 0; read(events_[i].get(), &count, sizeof count) == sizeof count) {
      figures[figure] = {count, Source::kPerf};
    }
  }
  return figures;
}

void Counters::Linger() const {
  if (empty()) return;
  Fd turn = TakeTurnToLinger();
  if (!turn.valid() || fork() != 0) return;
  std::set<int> kept = {turn.get()};
  for (const Fd& event : events_) kept.insert(event.get());
  int next = 0;
  for (const int descriptor : kept) {
    if (descriptor > next) close_range(next, descriptor - 1, 0);
    next = descriptor + 1;
  }
  close_range(next, ~0U, 0);
  sleep(1);
  turn = Fd();
  _exit(0);
}

}  // namespace stockade::meter
