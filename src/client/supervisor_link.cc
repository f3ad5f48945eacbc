#include "client/supervisor_link.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "base/text.h"

namespace stockade::v1::detail {
namespace {

// PREFIX/lib/libstockade.so starts PREFIX/bin/stockade.
std::string FindExecutable() {
  const char* chosen = secure_getenv("STOCKADE_EXECUTABLE");
  if (chosen != nullptr && *chosen != '\0') return chosen;
  Dl_info library{};
  std::error_code error;
  if (dladdr(reinterpret_cast<void*>(&FindExecutable), &library) != 0) {
    const auto path = std::filesystem::canonical(library.dli_fname, error);
    if (!error) return path.parent_path().parent_path() / "bin" / "stockade";
  }
  throw StockadeError("cannot tell where Stockade is installed; set STOCKADE_EXECUTABLE");
}

template <typename T>
T ValueOrThrow(Result<T> result) {
  if (!result.ok()) throw StockadeError(result.failure().message);
  return *std::move(result);
}

[[noreturn]] void Throw(const Json& error) {
  const std::string_view code = error["code"].StringOr("");
  const std::string message(error["message"].StringOr("the supervisor gave no reason"));
  if (code == "policy") throw PolicyError(message);
  if (code == "tier_unavailable") throw TierUnavailable(message);
  if (code == "file") {
    throw std::system_error(static_cast<int>(error["errno"].IntegerOr(EIO)),
                            std::generic_category(), message);
  }
  throw StockadeError(message);
}

}  // namespace

std::shared_ptr<SupervisorLink> SupervisorLink::Get() {
  // Never destroyed: sandboxes in static variables may be closed later than it would be.
  static auto& mutex = *new std::mutex;
  static auto& current = *new std::shared_ptr<SupervisorLink>;
  const std::lock_guard lock(mutex);
  if (current && current->BelongsToThisProcess() && !current->ended()) return current;

  const int errors = fcntl(STDERR_FILENO, F_GETFD) < 0 ? ChildProcess::kNullDevice : STDERR_FILENO;
  auto [ours, theirs] = ValueOrThrow(MakeSocketPair());
  ChildProcess process = ValueOrThrow(
      ChildProcess::Spawn({.arguments = {FindExecutable(), "supervise"},
                           .descriptors = {theirs.get(), ChildProcess::kNullDevice, errors},
                           .inherit_environment = true}));
  auto link = std::make_shared<SupervisorLink>(std::move(ours), std::move(process));
  // The thread's reference also keeps a forked copy from ever killing the parent's supervisor.
  std::thread([link] { link->ReadUntilEnd(); }).detach();
  current = link;
  return link;
}

SupervisorLink::SupervisorLink(Fd socket, ChildProcess process)
    : owner_(getpid()), socket_(std::move(socket)), process_(std::move(process)) {}

Packet SupervisorLink::Request(Json head, std::string_view body,
                               const std::function<void(Packet)>& on_notice) {
  if (!BelongsToThisProcess()) {
    throw StockadeError("this sandbox belongs to the process that forked this one; make a new one");
  }
  if (body.size() > kMaxPacketBody) {
    throw StockadeError(Concat("a request is limited to ", kMaxPacketBody, " bytes"));
  }
  const int64_t id = NextNumber();
  head.Set("id", id);
  if (head.Dump().size() > kMaxPacketHead) throw StockadeError("a name or a path is far too long");

  const auto withdraw = [this, id](Mailbox*) {
    const std::lock_guard lock(mutex_);
    mailboxes_.erase(id);
  };
  Mailbox mailbox;
  const std::unique_ptr<Mailbox, decltype(withdraw)> registration(&mailbox, withdraw);
  {
    const std::lock_guard lock(mutex_);
    mailboxes_[id] = &mailbox;
  }
  Notify(head, body);

  for (;;) {
    Packet packet = Take(mailbox);
    if (packet.head.Find("id") != nullptr) {
      if (const Json* error = packet.head.Find("error")) Throw(*error);
      return packet;
    }
    if (on_notice) on_notice(std::move(packet));
  }
}

void SupervisorLink::Notify(const Json& head, std::string_view body) {
  const std::string bytes = EncodePacket(head, body);
  const std::lock_guard lock(sending_);
  // After half a packet nothing more can be said. This wakes the reader, which tells everyone.
  if (!SendAll(socket_.get(), bytes).ok()) shutdown(socket_.get(), SHUT_RDWR);
}

int64_t SupervisorLink::NextNumber() {
  const std::lock_guard lock(mutex_);
  return ++last_number_;
}

bool SupervisorLink::BelongsToThisProcess() const { return owner_ == getpid(); }

void SupervisorLink::ReadUntilEnd() {
  PacketReader reader;
  std::string buffer(size_t{256} << 10U, '\0');
  for (;;) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(socket_.get(), buffer.data(), buffer.size()));
    if (count <= 0) break;
    auto packets = reader.Receive({buffer.data(), static_cast<size_t>(count)});
    if (!packets.ok()) break;
    for (Packet& packet : *packets) Deliver(std::move(packet));
  }
  shutdown(socket_.get(), SHUT_RDWR);
  const std::string ending = process_.Reap();

  const std::lock_guard lock(mutex_);
  ending_ = ending;
  for (const auto& [id, mailbox] : mailboxes_) mailbox->changed.notify_one();
}

void SupervisorLink::Deliver(Packet packet) {
  const int64_t request = packet.head["id"].IntegerOr(packet.head["run"].IntegerOr(0));
  const std::lock_guard lock(mutex_);
  const auto found = mailboxes_.find(request);
  if (found == mailboxes_.end()) return;
  found->second->packets.push_back(std::move(packet));
  found->second->changed.notify_one();
}

Packet SupervisorLink::Take(Mailbox& mailbox) {
  std::unique_lock lock(mutex_);
  mailbox.changed.wait(lock, [&] { return !mailbox.packets.empty() || !ending_.empty(); });
  if (mailbox.packets.empty()) {
    throw StockadeError(Concat("the supervisor ", ending_, "; make a new sandbox"));
  }
  Packet packet = std::move(mailbox.packets.front());
  mailbox.packets.pop_front();
  return packet;
}

bool SupervisorLink::ended() {
  const std::lock_guard lock(mutex_);
  return !ending_.empty();
}

}  // namespace stockade::v1::detail
