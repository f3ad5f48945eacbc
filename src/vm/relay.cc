#include "vm/relay.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <string_view>
#include <vector>

namespace stockade::vm {
namespace {

// One way. It reads nothing more until it has written what it holds.
class Flow {
 public:
  Flow(int from, int to) : from_(from), to_(to) {}

  pollfd Wanted() const {
    return held_.empty() ? pollfd{from_, POLLIN, 0} : pollfd{to_, POLLOUT, 0};
  }

  // Gives the socket that has ended, or -1.
  int Advance() {
    if (held_.empty()) {
      const ssize_t size = recv(from_, buffer_.data(), buffer_.size(), MSG_DONTWAIT);
      if (size <= 0) return size < 0 && errno == EAGAIN ? -1 : from_;
      held_ = {buffer_.data(), static_cast<size_t>(size)};
    }
    const ssize_t size = send(to_, held_.data(), held_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size < 0) return errno == EAGAIN ? -1 : to_;
    held_.remove_prefix(static_cast<size_t>(size));
    return -1;
  }

 private:
  int from_;
  int to_;
  std::vector<char> buffer_ = std::vector<char>(size_t{256} << 10U);
  std::string_view held_;
};

}  // namespace

Failure Relay(int channel, Machine& machine) {
  std::array<Flow, 2> flows = {Flow(channel, machine.link()), Flow(machine.link(), channel)};
  for (;;) {
    std::array<pollfd, 2> sources = {flows[0].Wanted(), flows[1].Wanted()};
    STOCKADE_CHECK(machine.Wait(sources));
    for (size_t i = 0; i < flows.size(); ++i) {
      const int ended = sources.at(i).revents != 0 ? flows.at(i).Advance() : -1;
      if (ended == channel) return {ErrorCode::kClosed, "it was stopped"};
      if (ended >= 0) return machine.Explain({ErrorCode::kNetwork, "the link was closed"});
    }
  }
}

}  // namespace stockade::vm
