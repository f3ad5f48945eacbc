#include "agent/network.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <chrono>
#include <utility>

#include "agent/dns.h"
#include "base/text.h"

namespace stockade::agent {
namespace {

constexpr uint32_t kFirstStandIn = 0x7F800001;  // 127.128.0.1, as in src/jail/packet_filter.cc.
constexpr uint32_t kMaxNames = 4096;            // Then the oldest gives up its address.
constexpr size_t kMaxLeases = 64;
constexpr Duration kLeaseTime = std::chrono::seconds(5);
constexpr int kQueriesInATurn = 64;
constexpr int kOriginalDestination = 80;  // The socket option, for both families.
constexpr size_t kMaxBundle = size_t{8} << 20U;

std::string TextOf(int family, const void* address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  inet_ntop(family, address, text.data(), text.size());
  return text.data();
}

Json Direct(std::string_view host, uint16_t port) {
  return Json::Object{{"host", host}, {"port", port}};
}

Listener::Destination Always(Json head) {
  return [head = std::move(head)](const Fd& /*socket*/) { return head; };
}

uint16_t PortIn(const Json& number) { return static_cast<uint16_t>(number.IntegerOr(0)); }

}  // namespace

Network::Network(EventLoop& loop, Uplink& uplink, Fd packet_log)
    : loop_(loop), connections_(loop, uplink), dropped_(loop, uplink, std::move(packet_log)) {}

Status Network::Configure(const Json& settings) {
  if (settings["listen"].array() == nullptr || settings["ports"].array() == nullptr) return {};
  for (const Json& port : *settings["ports"].array()) ports_.push_back(PortIn(port));
  bundle_ = settings["bundle"].StringOr("");

  const auto open = [this](const std::string& address, uint16_t port, Listener::Destination to) {
    Fd socket = Bind(SOCK_STREAM, address, port);
    if (socket.valid()) {
      listeners_.emplace_back(loop_, connections_, std::move(socket), std::move(to));
    } else if (address != "::1") {  // The kernel may have no IPv6.
      return Status(ErrnoFailure(ErrorCode::kInternal, Concat("cannot listen on port ", port)));
    }
    return Status();
  };
  for (const Json& door : *settings["listen"].array()) {
    STOCKADE_CHECK(open(std::string(door["address"].StringOr("")), PortIn(door["port"]),
                        Always(door["connect"])));
  }
  if (dropped_.has_log()) {
    for (const char* address : {"127.0.0.1", "::1"}) {
      STOCKADE_CHECK(open(address, PortIn(settings["redirect"]),
                          [this](const Fd& socket) { return OriginalDestination(socket); }));
    }
  }
  // Where the port is forbidden, lookups fail at once, and the proxy still works.
  name_server_ = Bind(SOCK_DGRAM, std::string(settings["dns"].StringOr("")), 53);
  if (name_server_.valid()) {
    queries_.emplace(loop_, name_server_.get()).WhenReadable([this] { AnswerQueries(); });
  }
  return {};
}

Status Network::Trust(std::string_view authorities) const {
  const Fd file(open(bundle_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0444));
  if (!file.valid()) return ErrnoFailure(ErrorCode::kInternal, "cannot make " + bundle_);
  STOCKADE_CHECK(WriteAll(file.get(), authorities));
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/certs/ca-bundle.crt",
                           "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}) {
    if (const Result<std::string> system = ReadFile(path, kMaxBundle); system.ok()) {
      return WriteAll(file.get(), *system);
    }
  }
  return {};
}

void Network::Flush() {
  for (Listener& listener : listeners_) listener.AcceptWaiting();
  for (auto& [name, lease] : leases_) {
    for (Listener& listener : lease.listeners) listener.AcceptWaiting();
  }
  dropped_.Report();
}

void Network::AnswerQueries() {
  std::array<char, 512> query{};  // The question comes first, and nothing else is read.
  for (int turn = 0; turn < kQueriesInATurn; ++turn) {
    sockaddr_in asker{};
    auto* generic = reinterpret_cast<sockaddr*>(&asker);
    socklen_t asker_size = sizeof asker;
    const ssize_t size =
        recvfrom(name_server_.get(), query.data(), query.size(), 0, generic, &asker_size);
    if (size < 0) break;
    const std::string answer = AnswerDns({query.data(), static_cast<size_t>(size)},
                                         [this](const std::string& name) { return Lookup(name); });
    if (answer.empty()) continue;
    sendto(name_server_.get(), answer.data(), answer.size(), 0, generic, asker_size);
  }
  queries_->WhenReadable([this] { AnswerQueries(); });
}

std::optional<uint32_t> Network::Lookup(const std::string& name) {
  if (name == "localhost" || name.ends_with(".localhost")) return INADDR_LOOPBACK;
  if (ports_.empty()) {
    dropped_.Count({"dns", name});
    return std::nullopt;
  }
  const uint32_t address = StandInFor(name);
  if (!dropped_.has_log()) Renew(name, address);
  return address;
}

uint32_t Network::StandInFor(const std::string& name) {
  if (const auto known = addresses_.find(name); known != addresses_.end()) return known->second;
  // Addresses are used again far later than they are forgotten, so a stale one leads nowhere.
  constexpr uint32_t kAddresses = 1U << 22U;
  if (const auto oldest =
          names_.extract(kFirstStandIn + ((handed_out_ - kMaxNames) % kAddresses))) {
    addresses_.erase(oldest.mapped());
    leases_.erase(oldest.mapped());
  }
  const uint32_t address = kFirstStandIn + (handed_out_++ % kAddresses);
  names_[address] = name;
  return addresses_[name] = address;
}

void Network::Renew(const std::string& name, uint32_t address) {
  if (leases_.size() >= kMaxLeases && !leases_.contains(name)) leases_.erase(leases_.begin());
  const auto [place, fresh] = leases_.try_emplace(name, loop_);
  Lease& lease = place->second;
  lease.expiry.Set(kLeaseTime, [this, name] { leases_.erase(name); });
  if (!fresh) return;
  const uint32_t ordered = htonl(address);
  for (const uint16_t port : ports_) {
    Fd socket = Bind(SOCK_STREAM, TextOf(AF_INET, &ordered), port);
    if (!socket.valid()) continue;
    lease.listeners.emplace_back(loop_, connections_, std::move(socket),
                                 Always(Direct(name, port)));
  }
}

Json Network::OriginalDestination(const Fd& socket) const {
  sockaddr_in v4{};
  socklen_t size = sizeof v4;
  if (getsockopt(socket.get(), IPPROTO_IP, kOriginalDestination, &v4, &size) == 0) {
    const auto name = names_.find(ntohl(v4.sin_addr.s_addr));
    return Direct(name != names_.end() ? name->second : TextOf(AF_INET, &v4.sin_addr),
                  ntohs(v4.sin_port));
  }
  sockaddr_in6 v6{};
  size = sizeof v6;
  if (getsockopt(socket.get(), IPPROTO_IPV6, kOriginalDestination, &v6, &size) != 0) return {};
  return Direct(TextOf(AF_INET6, &v6.sin6_addr), ntohs(v6.sin6_port));
}

}  // namespace stockade::agent
