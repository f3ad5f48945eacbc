#include "jail/report.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/text.h"
#include "jail/spec.h"

namespace stockade::jail {
namespace {

constexpr size_t kMaxSize = 4096;

struct alignas(cmsghdr) Control {
  std::array<char, CMSG_SPACE(sizeof(int))> bytes{};
};

std::optional<Report> Receive(int socket, int flags) {
  std::array<char, kMaxSize> bytes{};
  Control control;
  iovec part{bytes.data(), bytes.size()};
  msghdr message{
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC));
  if (size < 0 && errno == EAGAIN) return std::nullopt;
  if (size <= 0) return Report();

  Report report{static_cast<Report::Kind>(bytes[0]), {&bytes[1], static_cast<size_t>(size - 1)}};
  if (const cmsghdr* header = CMSG_FIRSTHDR(&message);
      header != nullptr && header->cmsg_len == CMSG_LEN(sizeof(int))) {
    int descriptor = -1;
    std::memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
    report.descriptor = Fd(descriptor);
  }
  return report;
}

}  // namespace

Result<std::pair<Fd, Fd>> MakeReportSockets() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return ErrnoFailure(ErrorCode::kInternal, "cannot make a socket pair");
  }
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

bool SendReport(int socket, Report::Kind kind, std::string_view text, int descriptor) {
  std::string bytes = Concat(static_cast<char>(kind), text.substr(0, kMaxSize - 1));
  iovec part{bytes.data(), bytes.size()};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1};
  Control control;
  if (descriptor >= 0) {
    const cmsghdr header{
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(control.bytes.data(), &header, sizeof header);
    std::memcpy(&control.bytes[CMSG_LEN(0)], &descriptor, sizeof descriptor);
    message.msg_control = &control;
    message.msg_controllen = sizeof control;
  }
  return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

void SendFailure(const Failure& failure) {
  const bool unfit = failure.code == ErrorCode::kPolicy;
  if (!SendReport(kReportDescriptor, unfit ? Report::Kind::kUnfit : Report::Kind::kUnavailable,
                  failure.message)) {
    (void)WriteAll(STDERR_FILENO, Concat(EscapeForTerminal(failure.message), '\n'));
  }
}

Report AwaitReport(int socket) { return Receive(socket, 0).value_or(Report()); }

std::optional<Report> TakeReport(int socket) { return Receive(socket, MSG_DONTWAIT); }

}  // namespace stockade::jail
