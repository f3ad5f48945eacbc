#include "cli/supervise_command.h"

#include <sys/socket.h>
#include <unistd.h>

#include <chrono>
#include <memory>
#include <optional>
#include <vector>

#include "base/connection.h"
#include "base/event_loop.h"
#include "base/fd.h"
#include "base/text.h"
#include "cli/tiers.h"
#include "serve/local_venue.h"
#include "serve/operator_listener.h"
#include "serve/owner_session.h"

namespace stockade {
namespace {

// The socket alone is not enough: a child that the owner forked may hold it open. A parent-death
// signal would not do either, as it follows the thread that started us.
void StopWithParent(EventLoop& loop, Timer& timer, pid_t parent) {
  if (getppid() != parent) loop.Stop();
  timer.Set(std::chrono::seconds(1),
            [&loop, &timer, parent] { StopWithParent(loop, timer, parent); });
}

Status Supervise() {
  ucred owner{};
  socklen_t size = sizeof owner;
  if (getsockopt(STDIN_FILENO, SOL_SOCKET, SO_PEERCRED, &owner, &size) != 0) {
    return Failure{ErrorCode::kInvalid, "`supervise` is started by the SDK, not by hand"};
  }
  EventLoop loop;
  STOCKADE_TRY(const std::unique_ptr<Supervisor> supervisor, MakeSupervisor(loop));
  OperatorListener operators(loop, *supervisor, owner.pid);
  Status outcome;
  LocalVenue venue(loop, *supervisor);
  std::optional<Connection> connection;
  OwnerSession session(loop, venue, [&connection](const Json& head, std::string_view body) {
    connection->Write(EncodePacket(head, body));
  });
  PacketReader reader;
  connection.emplace(loop, Fd(STDIN_FILENO), [&](std::string_view bytes) {
    Result<std::vector<Packet>> packets = reader.Receive(bytes);
    if (!packets.ok()) outcome = packets.failure();
    if (!packets.ok() || bytes.empty()) return loop.Stop();
    for (Packet& packet : *packets) session.Receive(std::move(packet));
  });
  Timer watch(loop);
  loop.Post([&] { StopWithParent(loop, watch, owner.pid); });
  loop.Run();
  return outcome;
}

}  // namespace

int SuperviseCommand() {
  const Status status = Supervise();
  if (status.ok()) return 0;
  (void)WriteAll(STDERR_FILENO,
                 Concat("stockade: ", EscapeForTerminal(status.failure().message), "\n"));
  return 125;
}

}  // namespace stockade
