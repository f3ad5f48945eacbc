#include "sandbox/far_end.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <utility>
#include <vector>

#include "base/text.h"

namespace stockade {
namespace {

// Generous, so that an overloaded host is not taken for a broken far end.
constexpr Duration kAnswerLimit = std::chrono::seconds(60);
// More than the limits of a sandbox let wait for an honest far end.
constexpr size_t kMaxUnreadPerCell = size_t{1} << 30U;

Failure Violation(std::string what) { return {ErrorCode::kProtocol, std::move(what)}; }

StreamId StreamFor(StreamId cell, MessageKind kind) {
  const bool about_runs = kind != MessageKind::kFileRequest && kind != MessageKind::kFileReply &&
                          kind != MessageKind::kProcessRequest &&
                          kind != MessageKind::kProcessReply && kind != MessageKind::kConnect &&
                          kind != MessageKind::kDropped;
  return about_runs ? cell : FileStreamOf(cell);
}

}  // namespace

class FarEnd::FarCell final : public Cell {
 public:
  FarCell(std::shared_ptr<FarEnd> worker, StreamId stream)
      : worker_(std::move(worker)), stream_(stream) {}
  ~FarCell() override { worker_->RemoveCell(stream_); }

  void Send(const Message& message) override {
    worker_->Send(StreamFor(stream_, message.kind), message);
  }
  size_t Backlog() const override { return worker_->channel_.Backlog(stream_); }
  std::unique_ptr<ByteStream> Accept(uint32_t connect) override { return worker_->Accept(connect); }
  void Interrupt(uint32_t run) override { Signal(MessageKind::kInterrupt, run); }
  void Abort(uint32_t run) override { Signal(MessageKind::kAbort, run); }
  void Kill(std::string reason) override { worker_->Kill(std::move(reason)); }
  void KillProcesses() override { Signal(MessageKind::kPurge, 0); }
  Result<std::unique_ptr<Cell>> Copy(Listener& listener) override {
    return worker_->AddCopy(stream_, listener);
  }

 private:
  void Signal(MessageKind kind, uint32_t run) {
    worker_->SendControl({kind, run, std::to_string(stream_)});
  }

  std::shared_ptr<FarEnd> worker_;
  StreamId stream_;
};

Result<std::shared_ptr<FarEnd>> FarEnd::Start(EventLoop& loop, Options options) {
  STOCKADE_TRY(auto sockets, MakeSocketPair());
  // It gets none of our own descriptors, so that it can never write to the operator's terminal.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) {
    return ErrnoFailure(ErrorCode::kInternal, "cannot make a pipe");
  }
  Fd complaints(ends[0]);
  const Fd complain(ends[1]);
  std::vector<int> descriptors = {sockets.second.get(), complain.get(), complain.get()};
  descriptors.insert(descriptors.end(), options.more_descriptors.begin(),
                     options.more_descriptors.end());
  Result<ChildProcess> process =
      ChildProcess::Spawn({std::move(options.arguments), std::move(descriptors)});
  if (!process.ok()) {
    return Failure{ErrorCode::kTierUnavailable,
                   Concat(process.failure().message, "; if it is missing, install Stockade again")};
  }
  return std::make_shared<FarEnd>(loop, options, *std::move(process), std::move(sockets.first),
                                  std::move(complaints));
}

FarEnd::FarEnd(EventLoop& loop, const Options& options, ChildProcess process, Fd socket,
               Fd complaints)
    : loop_(loop),
      name_(options.name),
      process_(std::move(process)),
      complaints_(std::move(complaints)),
      capacity_(options.capacity),
      capacity_with_copies_(options.capacity_with_copies),
      connection_(loop, std::move(socket), [this](std::string_view bytes) { OnData(bytes); }),
      start_limit_(loop),
      patient_(options.patient) {
  if (!patient_) LimitStart();
}

void FarEnd::LimitStart() {
  start_limit_.Set(kAnswerLimit, [this] { Kill("it did not start in time"); });
}

std::unique_ptr<Cell> FarEnd::AddCell(Cell::Listener& listener) {
  const StreamId stream = last_stream_ += 2;
  // These go out with the cell's first message.
  channel_.Open(stream);
  channel_.Open(FileStreamOf(stream));
  places_[stream].listener = &listener;
  loop_.Post([weak = weak_from_this(), stream] {
    if (const auto self = weak.lock()) self->Announce(stream);
  });
  return std::make_unique<FarCell>(shared_from_this(), stream);
}

Result<std::unique_ptr<Cell>> FarEnd::AddCopy(StreamId original, Cell::Listener& listener) {
  if (places_.size() >= capacity_with_copies_) {
    return Failure{
        ErrorCode::kInvalid,
        Concat("forks share their parent's worker, which has room for ", capacity_with_copies_,
               " sandboxes: close some, or raise `ulimit -v` if it is set")};
  }
  std::unique_ptr<Cell> cell = AddCell(listener);
  places_.at(last_stream_).announced = true;
  cell->Send({MessageKind::kFork, 0, std::to_string(original)});
  return cell;
}

void FarEnd::Announce(StreamId stream) {
  const auto found = places_.find(stream);
  if (!controls_ || found == places_.end() || found->second.listener == nullptr) return;
  if (!std::exchange(found->second.announced, true)) found->second.listener->OnReady(*controls_);
}

void FarEnd::RemoveCell(StreamId stream) {
  const auto found = places_.find(stream);
  if (found == places_.end()) return;
  Place& place = found->second;
  place.listener = nullptr;
  place.clearing = std::make_unique<Timer>(loop_);
  place.clearing->Set(kAnswerLimit, [this] { Kill("it did not clear a closed sandbox"); });
  channel_.Cancel(FileStreamOf(stream));
  channel_.Finish(stream);
  Flush();
}

void FarEnd::Send(StreamId stream, const Message& message) {
  if (dead()) return;
  channel_.Send(stream, message);
  if (message.kind != MessageKind::kStart) Flush();  // Run follows at once.
  if (channel_.Backlog(stream) + connection_.unwritten() > kMaxUnreadPerCell) {
    Kill("it does not read what it asked for");
  }
}

void FarEnd::Flush() {
  if (receiving_) return;  // All the answers to one read go out together.
  connection_.Write(channel_.TakeOutput());
  if (connection_.unwritten() > kMaxUnreadPerCell) Kill("it does not read what it asked for");
}

std::unique_ptr<ByteStream> FarEnd::Accept(uint32_t connect) {
  const StreamId stream = last_stream_ += 2;
  channel_.OpenForBytes(stream);
  Send(stream, {MessageKind::kConnected, connect});
  return std::make_unique<ByteStream>(byte_streams_, stream);
}

// The cells hear of it when the socket closes, so never from inside a call of their own.
void FarEnd::Kill(std::string reason) {
  if (!dead()) killed_for_ = std::move(reason);
  process_.Kill();
}

void FarEnd::OnData(std::string_view bytes) {
  const auto keep_alive = shared_from_this();
  if (bytes.empty()) {
    OnExit();
    return;
  }
  if (dead()) return;
  if (std::exchange(patient_, false)) LimitStart();  // What was slow is over.
  const auto dispatch = [&]() -> Status {
    STOCKADE_TRY(std::vector<Channel::Event> events, channel_.Receive(bytes));
    for (Channel::Event& event : events) STOCKADE_CHECK(OnEvent(std::move(event)));
    return {};
  };
  receiving_ = true;
  if (const Status status = dispatch(); !status.ok()) {
    Kill(Concat("it broke the protocol (", status.failure().message, ")"));
  }
  receiving_ = false;
  byte_streams_.WakeWriters();
  Flush();
}

Status FarEnd::OnEvent(Channel::Event event) {
  const bool is_message = event.type == Channel::Event::Type::kMessage;
  if (is_message && event.stream == kControlStream) return OnReady(event.message);

  // The stream alone says which sandbox is speaking.
  const auto found = places_.find(RunStreamOf(event.stream));
  if (event.stream == kControlStream) return Violation("the control stream was ended");
  if (found == places_.end()) return byte_streams_.OnEvent(std::move(event));
  const auto& [stream, place] = *found;
  if (place.listener == nullptr) {
    if (event.type == Channel::Event::Type::kFinished && event.stream == stream) {
      places_.erase(found);
    }
    return {};
  }
  if (!is_message) return Violation("the stream of an open sandbox was ended");
  if (!place.announced || event.stream != StreamFor(stream, event.message.kind)) {
    return Violation("a message came too early, or on the wrong stream");
  }
  return place.listener->OnMessage(std::move(event.message));
}

Status FarEnd::OnReady(const Message& message) {
  if (message.kind != MessageKind::kReady || controls_ || message.size() > 4096) {
    return Violation("an unexpected control message");
  }
  STOCKADE_TRY(controls_, Json::Parse(message.head));
  start_limit_.Cancel();
  std::vector<StreamId> streams;  // A copy, since listeners may add and remove places.
  streams.reserve(places_.size());
  for (const auto& [stream, place] : places_) streams.push_back(stream);
  for (const StreamId stream : streams) Announce(stream);
  return {};
}

void FarEnd::OnExit() {
  const std::optional<std::string> reason = killed_for_;
  Kill("");  // It may have closed the socket and lived on.
  start_limit_.Cancel();
  const std::string end = process_.Reap();
  std::string message =
      reason ? Concat(name_, " was killed because ", *reason) : Concat(name_, " ", end);

  std::array<char, 1024> complaint{};
  const ssize_t size = read(complaints_.get(), complaint.data(), complaint.size());
  if (size > 0) {
    message += Concat(": ", EscapeForTerminal(Trim({complaint.data(), static_cast<size_t>(size)})));
  }
  const Failure why{controls_ ? ErrorCode::kInternal : ErrorCode::kTierUnavailable, message};
  while (!places_.empty()) {
    Cell::Listener* listener = places_.extract(places_.begin()).mapped().listener;
    if (listener != nullptr) listener->OnLost(why);
  }
}

}  // namespace stockade
