#include "serve/operator_socket.h"

#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>

#include "base/text.h"

namespace stockade {
namespace {

constexpr size_t kMaxSocketTable = size_t{256} << 20U;
constexpr uid_t kNobody = 65534;

std::string NamePrefix() { return Concat("stockade-top-", geteuid(), '-'); }

// `attach` is bind or connect.
Fd SocketAt(const std::string& name, int (*attach)(int, const sockaddr*, socklen_t)) {
  sockaddr_un address{.sun_family = AF_UNIX};
  const size_t copied = name.copy(&address.sun_path[1], sizeof address.sun_path - 1);
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + copied);
  Fd made(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (attach(made.get(), reinterpret_cast<const sockaddr*>(&address), size) != 0) return {};
  return made;
}

// In a user namespace, all the users that it does not map look like `nobody`.
bool NamesOneUser(uid_t user) {
  if (user != kNobody) return true;
  const Result<std::string> map = ReadFile("/proc/self/uid_map", size_t{64} << 10U);
  return map.ok() && map->ends_with(Concat(' ', UINT32_MAX, '\n'));
}

}  // namespace

Fd ListenForOperators() {
  uint64_t random = 0;
  if (getrandom(&random, sizeof random, GRND_NONBLOCK) < 0) return {};
  Fd listener = SocketAt(Concat(NamePrefix(), random), bind);
  if (listen(listener.get(), SOMAXCONN) != 0) return {};
  return listener;
}

Result<std::set<std::string>> FindOperatorSockets() {
  STOCKADE_TRY(const std::string table, ReadFile("/proc/net/unix", kMaxSocketTable));
  const std::string start = Concat(" @", NamePrefix());
  std::set<std::string> names;
  for (size_t at = table.find(start); at != std::string::npos; at = table.find(start, at)) {
    at += 2;
    names.insert(table.substr(at, table.find_first_of(" \n", at) - at));
  }
  return names;
}

Fd DialOperatorSocket(const std::string& name) {
  Fd dialled = SocketAt(name, connect);
  if (!PeerOfSameUser(dialled)) return {};
  return dialled;
}

std::optional<pid_t> PeerOfSameUser(const Fd& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  if (peer.uid != geteuid() || !NamesOneUser(peer.uid)) return std::nullopt;
  return peer.pid;
}

}  // namespace stockade
