#ifndef STOCKADE_EGRESS_DIALER_H_
#define STOCKADE_EGRESS_DIALER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "egress/stream.h"
#include "policy/address.h"

struct sockaddr;  // NOLINT(readability-identifier-naming): the system's.

namespace stockade {

// It checks nothing: only Network uses it.
class Dialer {
 public:
  virtual ~Dialer() = default;
  virtual Task<Result<std::unique_ptr<Stream>>> Dial(IpAddress address, uint16_t port) = 0;
  // Those of the host's interfaces.
  virtual Result<std::vector<IpAddress>> OwnAddresses() = 0;
};

std::unique_ptr<Dialer> MakeDialer(EventLoop& loop);

Task<Result<std::unique_ptr<Stream>>> DialUnix(EventLoop& loop, std::string path);

// Nothing, if it is null or of another family.
std::optional<IpAddress> AddressOf(const sockaddr* address);

}  // namespace stockade

#endif  // STOCKADE_EGRESS_DIALER_H_
