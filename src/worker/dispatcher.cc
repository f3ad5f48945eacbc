#include "worker/dispatcher.h"

#include <charconv>

namespace stockade::worker {
namespace {

StreamId StreamIn(const Message& message) {
  StreamId stream = kControlStream;
  std::from_chars(message.head.data(), message.head.data() + message.head.size(), stream);
  return stream;
}

}  // namespace

Failure Dispatcher::Serve() {
  for (;;) {
    STOCKADE_TRY(std::vector<Channel::Event> events, commons_.link.Read());
    for (Channel::Event& event : events) STOCKADE_CHECK(OnEvent(std::move(event)));
  }
}

Status Dispatcher::OnEvent(Channel::Event event) {
  using Type = Channel::Event::Type;
  if (event.stream == kControlStream) return OnControl(std::move(event.message));
  const StreamId stream = RunStreamOf(event.stream);
  if (event.type == Type::kOpened && event.stream == stream) {
    cells_.emplace(stream, std::make_shared<GuestCell>(commons_, stream));
  }
  const auto found = cells_.find(stream);
  if (found == cells_.end()) return Failure{ErrorCode::kProtocol, "a stream has no sandbox"};
  if (event.type == Type::kMessage && event.message.kind == MessageKind::kFork) {
    const auto parent = cells_.find(StreamIn(event.message));
    if (parent == cells_.end()) return Failure{ErrorCode::kProtocol, "a fork has no parent"};
    commons_.threads.Submit([cell = found->second, from = parent->second] { cell->Become(*from); });
    return {};
  }
  if (event.type == Type::kMessage) return found->second->OnMessage(std::move(event.message));
  if (event.type == Type::kFinished) {
    found->second->mailbox().AbortAll();
    // Freeing its memory takes time, so another thread lets go of it.
    commons_.threads.Submit([cell = std::move(found->second)] {});
    cells_.erase(found);
  }
  return {};
}

Status Dispatcher::OnControl(Message message) {
  switch (message.kind) {
    case MessageKind::kConfigure: {
      STOCKADE_TRY(const Json settings, Json::Parse(message.head));
      return Configure(settings);
    }
    case MessageKind::kSetup:
      commons_.setup = std::move(message);
      return {};
    case MessageKind::kInterrupt:
    case MessageKind::kAbort: {
      const auto found = cells_.find(StreamIn(message));
      if (found == cells_.end()) return {};
      const bool abort = message.kind == MessageKind::kAbort;
      found->second->mailbox().Give(abort ? Mailbox::Order::kAbort : Mailbox::Order::kInterrupt,
                                    message.id);
      commons_.engine.Tick();
      return {};
    }
    default:
      return Failure{ErrorCode::kProtocol, "an unexpected control message"};
  }
}

Status Dispatcher::Configure(const Json& settings) {
  const double* cpus = settings["cpus"].real();
  const Json::Array* mounts = settings["mounts"].array();
  if (cpus == nullptr || mounts == nullptr) {
    return Failure{ErrorCode::kProtocol, "the configuration is incomplete"};
  }
  commons_.memory = static_cast<uint64_t>(settings["memory"].IntegerOr(0));
  commons_.disk = static_cast<uint64_t>(settings["disk"].IntegerOr(0));
  commons_.cpus = *cpus;
  for (const Json& mount : *mounts) {
    STOCKADE_TRY(GuestPath path, GuestPath::Parse(mount["path"].StringOr("")));
    commons_.mounts.push_back({std::move(path), mount["is_file"].IsTrue()});
  }
  return {};
}

}  // namespace stockade::worker
