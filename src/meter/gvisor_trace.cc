#include "meter/gvisor_trace.h"

#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstring>
#include <thread>

#include "base/text.h"
#include "meter/calls.h"

namespace stockade::meter {
namespace {

constexpr std::string_view kSocketName = "stockade-trace";  // In the abstract namespace.
constexpr int kLastCall = 450;
constexpr uint64_t kAgent = 1;

struct Header {
  uint16_t size;
  uint16_t type;
  uint32_t dropped;
};
constexpr uint16_t kRawCall = 6;

uint64_t TakeVarint(std::string_view& bytes) {
  uint64_t number = 0;
  for (unsigned shift = 0; !bytes.empty() && shift < 64; shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes[0]);
    bytes.remove_prefix(1);
    number |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) break;
  }
  return number;
}

// The first fields of a protobuf message that has only numbers and messages, by their ids.
struct Fields {
  explicit Fields(std::string_view bytes) {
    constexpr uint64_t kNested = 2;
    while (!bytes.empty()) {
      const uint64_t tag = TakeVarint(bytes);
      const uint64_t number = TakeVarint(bytes);
      const std::string_view inner = bytes.substr(0, (tag & 7U) == kNested ? number : 0);
      bytes.remove_prefix(inner.size());
      if (const uint64_t id = tag >> 3U; id < numbers.size()) {
        present.at(id) = true;
        numbers.at(id) = number;
        nested.at(id) = inner;
      }
    }
  }

  std::array<bool, 6> present{};
  std::array<uint64_t, 6> numbers{};
  std::array<std::string_view, 6> nested;
};

}  // namespace

std::string TraceConfiguration() {
  std::string points;
  for (int call = 0; call <= kLastCall; ++call) {
    // Only the exits are of use, but gVisor gives one the context that was asked of the entry.
    for (const char* point : {"enter", "exit"}) {
      points += Concat(points.empty() ? "" : ",", R"({"name":"syscall/sysno/)", call, '/', point,
                       R"(","context_fields":["group_id"]})");
    }
  }
  // With retries a guest waits a few milliseconds for a slow reader, before a point is dropped.
  return Concat(R"({"trace_session":{"name":"Default","ignore_missing":true,"points":[)", points,
                R"(],"sinks":[{"name":"remote","config":{"retries":9,"endpoint":"@)", kSocketName,
                R"("}}]}})");
}

Result<Fd> ListenForTrace() {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::ranges::copy(kSocketName, &address.sun_path[1]);
  const auto size =
      static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + kSocketName.size());
  Fd listener(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
  if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0 ||
      listen(listener.get(), 1) != 0) {
    return ErrnoFailure(ErrorCode::kTierUnavailable, "cannot listen for gVisor's trace points");
  }
  return listener;
}

void CountTracePoint(std::string_view message, Tally& tally) {
  Header header{};
  if (message.size() < sizeof header) return;
  std::memcpy(&header, message.data(), sizeof header);
  if (header.type != kRawCall || header.size > message.size()) return;
  tally.dropped = std::max<int64_t>(tally.dropped, header.dropped);

  const Fields point(message.substr(header.size));
  const uint64_t process = Fields(point.nested[1]).numbers[4];
  const Fields outcome(point.nested[2]);
  const auto call = static_cast<int64_t>(point.numbers[4]);
  const uint64_t first_argument = point.numbers[5];
  const uint64_t error = outcome.numbers[2];
  const auto result = static_cast<int64_t>(error != 0 ? -error : outcome.numbers[1]);
  if (process == kAgent || !point.present[2]) return;

  for (const CallRule& rule : CallRules()) {
    if (rule.Matches(call, result)) tally.Add(rule.figure);
  }
  const bool forks = call == SYS_fork || call == SYS_vfork ||
                     (call == SYS_clone && (first_argument & CLONE_THREAD) == 0);
  if (forks && result > 0) tally.Add(Figure::kProcessesStarted);
}

void FollowTrace(Fd listener, Tally& tally) {
  constexpr size_t kBatch = 128;
  constexpr std::string_view kVersionOne = "\x08\x01";
  const Fd trace(TEMP_FAILURE_RETRY(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)));
  listener = Fd();
  std::array<std::array<char, 256>, kBatch> texts{};
  if (recv(trace.get(), texts[0].data(), texts[0].size(), 0) <= 0) return;
  tally.live = true;
  (void)SendAll(trace.get(), kVersionOne);

  std::array<iovec, kBatch> parts{};
  std::array<mmsghdr, kBatch> messages{};
  for (size_t i = 0; i < kBatch; ++i) {
    parts.at(i) = {texts.at(i).data(), texts.at(i).size()};
    messages.at(i).msg_hdr = {.msg_iov = &parts.at(i), .msg_iovlen = 1};
  }
  for (;;) {
    const auto count =
        TEMP_FAILURE_RETRY(recvmmsg(trace.get(), messages.data(), kBatch, MSG_WAITFORONE, nullptr));
    if (count <= 0 || messages[0].msg_len == 0) return;
    for (size_t i = 0; i < static_cast<size_t>(count); ++i) {
      CountTracePoint({texts.at(i).data(), messages.at(i).msg_len}, tally);
    }
    // To be woken for each call would cost more than the call.
    if (static_cast<size_t>(count) < kBatch) {
      std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
  }
}

}  // namespace stockade::meter
