#include "egress/dialer.h"

#include <ifaddrs.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstring>

#include "base/waiting.h"
#include "egress/socket_stream.h"

namespace stockade {
namespace {

// Listing interfaces costs more than a whole request, on a host with many.
constexpr Duration kOwnAddressesLast = std::chrono::seconds(1);

template <typename Address>
Task<Result<std::unique_ptr<Stream>>> Open(EventLoop& loop, Address address) {
  const auto* generic = reinterpret_cast<const sockaddr*>(&address);
  Fd socket(::socket(generic->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket.valid()) co_return ErrnoFailure(ErrorCode::kNetwork, "cannot make a socket");
  if (connect(socket.get(), generic, sizeof address) != 0) {
    int error = errno;
    if (error == EINPROGRESS) {
      Watch watch(loop, socket.get());
      co_await Writable(watch);
      socklen_t size = sizeof error;
      getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    }
    errno = error;
    if (error != 0) co_return ErrnoFailure(ErrorCode::kNetwork, "cannot connect");
  }
  co_return MakeSocketStream(loop, std::move(socket));
}

class SocketDialer : public Dialer {
 public:
  explicit SocketDialer(EventLoop& loop) : loop_(loop) {}

  Task<Result<std::unique_ptr<Stream>>> Dial(IpAddress address, uint16_t port) override {
    if (address.is_v4()) {
      sockaddr_in target{.sin_family = AF_INET, .sin_port = htons(port)};
      std::memcpy(&target.sin_addr, address.bytes().data(), sizeof target.sin_addr);
      return Open(loop_, target);
    }
    sockaddr_in6 target{.sin6_family = AF_INET6, .sin6_port = htons(port)};
    std::memcpy(&target.sin6_addr, address.bytes().data(), sizeof target.sin6_addr);
    return Open(loop_, target);
  }

  Result<std::vector<IpAddress>> OwnAddresses() override {
    const Instant now = Clock().Now();
    if (now < stale_at_) return own_;
    ifaddrs* list = nullptr;
    if (getifaddrs(&list) != 0) {
      return ErrnoFailure(ErrorCode::kNetwork, "cannot list the host's own addresses");
    }
    own_.clear();
    for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
      if (const auto address = AddressOf(entry->ifa_addr)) own_.push_back(*address);
    }
    freeifaddrs(list);
    stale_at_ = now + kOwnAddressesLast;
    return own_;
  }

 private:
  EventLoop& loop_;
  std::vector<IpAddress> own_;
  Instant stale_at_ = Instant::min();
};

}  // namespace

std::unique_ptr<Dialer> MakeDialer(EventLoop& loop) { return std::make_unique<SocketDialer>(loop); }

Task<Result<std::unique_ptr<Stream>>> DialUnix(EventLoop& loop, std::string path) {
  sockaddr_un target{.sun_family = AF_UNIX};
  if (path.size() >= sizeof target.sun_path) {
    co_return Failure{ErrorCode::kNetwork, "the socket's path is too long"};
  }
  path.copy(target.sun_path, path.size());
  co_return co_await Open(loop, target);
}

std::optional<IpAddress> AddressOf(const sockaddr* address) {
  if (address != nullptr && address->sa_family == AF_INET) {
    const in_addr& v4 = reinterpret_cast<const sockaddr_in*>(address)->sin_addr;
    return IpAddress::FromBytes({reinterpret_cast<const uint8_t*>(&v4), sizeof v4});
  }
  if (address != nullptr && address->sa_family == AF_INET6) {
    return IpAddress::FromBytes(reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr.s6_addr);
  }
  return std::nullopt;
}

}  // namespace stockade
