#include "agent/dropped.h"

#include <arpa/inet.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netfilter/nfnetlink_log.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <sys/socket.h>

#include <array>
#include <chrono>
#include <utility>

#include "base/json.h"
#include "wire/bytes.h"

namespace stockade::agent {
namespace {

// With these two, no flood makes more than a few dozen records a second.
constexpr size_t kMaxTargets = 32;
constexpr Duration kReportDelay = std::chrono::seconds(1);
constexpr int kPacketsInATurn = 1024;

// The packet in one message of the kernel's log.
std::string_view PacketIn(std::string_view message) {
  ByteReader reader(message);
  reader.GetBytes(sizeof(nlmsghdr) + sizeof(nfgenmsg));
  while (reader.ok()) {
    const size_t size = reader.Get<uint16_t>();
    const auto type = reader.Get<uint16_t>();
    const std::string_view value = reader.GetBytes(size - sizeof(nlattr));
    if (type == NFULA_PAYLOAD) return value;
    reader.GetBytes(NLA_ALIGN(size) - size);
  }
  return {};
}

Dropped::Target TargetOf(std::string_view packet) {
  const auto byte = [packet](size_t at) -> unsigned {
    return at < packet.size() ? static_cast<uint8_t>(packet[at]) : 0;
  };
  const bool v6 = byte(0) >> 4U == 6;
  const size_t header_size = v6 ? 40 : size_t{byte(0) & 0xFU} * 4;
  if (packet.size() < (v6 ? 40 : 20)) return {"other"};
  std::array<char, INET6_ADDRSTRLEN> address{};
  inet_ntop(v6 ? AF_INET6 : AF_INET, &packet[v6 ? 24 : 16], address.data(), address.size());
  if (byte(v6 ? 6 : 9) != IPPROTO_UDP) return {"other", address.data()};
  return {"udp", address.data(),
          static_cast<uint16_t>((byte(header_size + 2) << 8U) | byte(header_size + 3))};
}

}  // namespace

Dropped::Dropped(EventLoop& loop, Uplink& uplink, Fd log)
    : uplink_(uplink), log_(std::move(log)), timer_(loop) {
  if (!has_log()) return;
  watch_.emplace(loop, log_.get());
  Await();
}

void Dropped::Await() {
  watch_->WhenReadable([this] {
    ReadLog();
    Await();
  });
}

void Dropped::ReadLog() {
  std::array<char, 1024> message{};
  for (int turn = 0; turn < kPacketsInATurn; ++turn) {
    const ssize_t size = recv(log_.get(), message.data(), message.size(), MSG_DONTWAIT);
    if (size <= 0) break;
    Count(TargetOf(PacketIn({message.data(), static_cast<size_t>(size)})));
  }
  // The kernel counts those for which the socket had no room.
  std::array<uint32_t, SK_MEMINFO_VARS> counters{};
  socklen_t size = sizeof counters;
  if (getsockopt(log_.get(), SOL_SOCKET, SO_MEMINFO, counters.data(), &size) != 0) return;
  const uint32_t overflowed = counters[SK_MEMINFO_DROPS];
  if (const uint32_t more = overflowed - std::exchange(overflowed_, overflowed))
    Count({"other"}, more);
}

void Dropped::Count(Target target, int64_t count) {
  if (counts_.empty()) timer_.Set(kReportDelay, [this] { Report(); });
  if (counts_.size() >= kMaxTargets && !counts_.contains(target)) target = {"other"};
  counts_[std::move(target)] += count;
}

void Dropped::Report() {
  if (has_log()) ReadLog();
  if (counts_.empty()) return;
  timer_.Cancel();
  Json::Array entries;
  for (const auto& [target, count] : std::exchange(counts_, {})) {
    entries.emplace_back(Json::Object{{"protocol", target.protocol},
                                      {"address", target.address},
                                      {"port", target.port},
                                      {"count", count}});
  }
  uplink_.Send({MessageKind::kDropped, 0, Json(std::move(entries)).Dump()});
}

}  // namespace stockade::agent
