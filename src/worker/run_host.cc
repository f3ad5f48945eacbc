#include "worker/run_host.h"

#include <cerrno>
#include <chrono>
#include <ctime>
#include <utility>

namespace stockade::worker {
namespace {

constexpr size_t kOutputBatch = size_t{32} << 10U;
constexpr Duration kSampleInterval = std::chrono::milliseconds(100);

Duration ThreadCpuTime() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

}  // namespace

void RunHost::Begin(std::string input, Duration cpu_allowed) {
  input_ = std::move(input);
  input_read_ = 0;
  cpu_at_start_ = cpu_at_check_ = ThreadCpuTime();
  cpu_allowed_ = cpu_allowed;
  sampled_ = Clock().Now();
}

Duration RunHost::End() {
  FlushOutput();
  std::string().swap(input_);
  received_.reset();
  const Duration now = ThreadCpuTime();
  cpu_ += now - cpu_at_check_;
  return now - cpu_at_start_;
}

std::string RunHost::Sample() const {
  Figures figures = counts_.figures();
  figures[Figure::kCpu].value = cpu_ / std::chrono::milliseconds(1);
  return figures.Encode();
}

void RunHost::SampleIfDue() {
  const Instant now = Clock().Now();
  if (now - sampled_ < kSampleInterval) return;
  sampled_ = now;
  link_.Send(stream_, {MessageKind::kSample, 0, "", Sample()});
}

void RunHost::Send(const Message& message) {
  FlushOutput();
  SendWhenThereIsRoom(message);
}

const Message* RunHost::Receive(Duration limit) {
  if (limit > Duration::zero()) FlushOutput();
  received_ = mailbox_.Next(limit);
  return received_ ? &*received_ : nullptr;
}

std::optional<Message> RunHost::Take() { return std::exchange(received_, std::nullopt); }

Mailbox::Order RunHost::CheckIn() {
  FlushOutput();
  const Duration now = ThreadCpuTime();
  if (cpu_allowed_ && now - cpu_at_start_ > *cpu_allowed_) {
    cpu_allowed_.reset();
    link_.Send(stream_, {MessageKind::kOverrun});
  }
  const Duration used = now - std::exchange(cpu_at_check_, now);
  cpu_ += used;
  SampleIfDue();
  if (cpus_ < 1) mailbox_.Sleep(std::chrono::duration_cast<Duration>(used * ((1 / cpus_) - 1)));
  return mailbox_.order();
}

void RunHost::WriteOutput(int descriptor, std::string_view bytes) {
  const MessageKind kind = descriptor == 1 ? MessageKind::kStdout : MessageKind::kStderr;
  if (kind != output_.kind) FlushOutput();
  output_.kind = kind;
  output_.body += bytes;
  if (output_.body.size() >= kOutputBatch) FlushOutput();
}

size_t RunHost::ReadInput(std::span<char> buffer) {
  const size_t size = input_.copy(buffer.data(), buffer.size(), input_read_);
  input_read_ += size;
  return size;
}

bool RunHost::Sleep(Duration duration) {
  if (duration > Duration::zero()) FlushOutput();
  return mailbox_.Sleep(duration);
}

FileReply RunHost::Handle(const FileRequest& request) {
  if (mailbox_.order() == Mailbox::Order::kAbort) return FileError(EINTR);
  link_.Send(FileStreamOf(stream_),
             {MessageKind::kFileRequest, ++file_requests_, "", Encode(request)});
  const std::optional<Message> answer = mailbox_.AwaitFileReply(file_requests_);
  if (!answer) return FileError(EINTR);
  Result<FileReply> reply = DecodeFileReply(answer->body);
  return reply.ok() ? *std::move(reply) : FileError(EIO);
}

void RunHost::FlushOutput() {
  if (!output_.body.empty()) SendWhenThereIsRoom(std::exchange(output_, {}));
}

// An aborted guest stops at its next check, so it cannot pile up much.
void RunHost::SendWhenThereIsRoom(const Message& message) {
  while (mailbox_.order() != Mailbox::Order::kAbort &&
         !link_.AwaitRoom(stream_, std::chrono::milliseconds(10))) {
  }
  link_.Send(stream_, message);
}

}  // namespace stockade::worker
