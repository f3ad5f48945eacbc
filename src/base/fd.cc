#include "base/fd.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/text.h"

namespace stockade {
namespace {

template <typename Write>
Status WriteWith(Write write, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(bytes);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return ErrnoFailure(ErrorCode::kInternal, "cannot write");
    bytes.remove_prefix(static_cast<size_t>(count));
  }
  return {};
}

}  // namespace

Fd::~Fd() {
  const int saved = errno;
  if (valid()) close(number_);
  errno = saved;
}

Result<std::pair<Fd, Fd>> MakeSocketPair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return ErrnoFailure(ErrorCode::kInternal, "cannot make a socket pair");
  }
  return std::pair(Fd(ends[0]), Fd(ends[1]));
}

Status WriteAll(int fd, std::string_view bytes) {
  return WriteWith([fd](std::string_view rest) { return write(fd, rest.data(), rest.size()); },
                   bytes);
}

Status SendAll(int socket, std::string_view bytes) {
  return WriteWith(
      [socket](std::string_view rest) {
        return send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
      },
      bytes);
}

Result<std::string> ReadAll(int fd, size_t limit, std::string_view name) {
  std::string bytes;
  std::array<char, 65536> buffer{};
  for (;;) {
    const ssize_t count = read(fd, buffer.data(), buffer.size());
    if (count == 0) return bytes;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return ErrnoFailure(ErrorCode::kInvalid, Concat("cannot read ", name));
    bytes.append(buffer.data(), static_cast<size_t>(count));
    if (bytes.size() > limit) {
      return Failure{ErrorCode::kInvalid,
                     Concat(name, " is larger than the limit of ", limit, " bytes")};
    }
  }
}

Result<std::string> ReadFile(const std::string& path, size_t limit) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return ErrnoFailure(ErrorCode::kInvalid, Concat("cannot open ", path));
  return ReadAll(file.get(), limit, path);
}

}  // namespace stockade
