#include "vm/machine.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/units.h"
#include "jail/kernel_files.h"

namespace stockade::vm {
namespace {

constexpr size_t kLastWords = 600;
// An honest VM says next to nothing there, and reading it is outside the sandbox's CPU quota.
constexpr uint64_t kMaxConsole = Mebibytes(1).bytes;

}  // namespace

std::vector<Drive> Drives() {
  std::vector<Drive> drives = {{kScratchDisk, true}, {kCopiesDisk, true}};
  for (const std::string_view name : kRootDisks) drives.push_back({name});
  return drives;
}

std::unique_ptr<Machine> Machine::For(Enclosure enclosure, Shape shape) {
  const auto make = enclosure.hypervisor.firecracker ? MakeFirecracker : MakeQemu;
  return make(std::move(enclosure), shape);
}

Machine::Machine(Enclosure enclosure, Shape shape)
    : enclosure_(std::move(enclosure)), shape_(shape), await_([this](int stream, short events) {
        pollfd source{.fd = stream, .events = events};
        return Wait({&source, 1});
      }) {}

Status Machine::Launch(std::vector<std::string> arguments, const std::vector<int>& more) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return jail::Cannot("make a pipe");
  console_ = Fd(ends[0]);
  const Fd output(ends[1]);
  fcntl(console_.get(), F_SETFL, O_NONBLOCK);
  const Fd nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  Program program{std::move(arguments), {nothing.get(), output.get(), output.get()}};
  program.descriptors.insert(program.descriptors.end(), more.begin(), more.end());
  STOCKADE_TRY(Enclosed enclosed, StartEnclosed(enclosure_, std::move(program)));
  enclosed_.emplace(std::move(enclosed));
  ResetLimit();
  return {};
}

Status Machine::Greet() {
  STOCKADE_CHECK(WriteFrame(link(), {Frame::Kind::kHello}, await_));
  STOCKADE_CHECK(ReadFrame(link(), await_));
  return {};
}

// Huge pages would make a process seem larger than it is, and each is slow to touch in a snapshot.
std::string Machine::KernelArguments() {
  return "console=ttyS0 quiet loglevel=1 panic=-1 transparent_hugepage=madvise cryptomgr.notests "
         "audit=0 i8042.noaux i8042.nomux i8042.dumbkbd";
}

const std::string& Machine::PathOf(std::string_view shared) const {
  return std::ranges::find(enclosure_.files, shared, &SharedFile::name)->path;
}

Status Machine::Wait(std::span<pollfd> sources, std::optional<Duration> longest) {
  std::optional<Instant> until = deadline_;
  if (longest) until = std::min(until.value_or(Instant::max()), Clock().Now() + *longest);
  for (;;) {
    std::vector<pollfd> all = {{jail::kReportDescriptor, POLLIN, 0},
                               {console_.get(), POLLIN, 0},
                               {enclosed_->process.handle(), POLLIN, 0}};
    const auto own = static_cast<ptrdiff_t>(all.size());
    all.insert(all.end(), sources.begin(), sources.end());
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(std::clamp<Duration>(
        until.value_or(Instant::max()) - Clock().Now(), {}, std::chrono::hours(1)));
    if (poll(all.data(), all.size(), static_cast<int>(left.count())) < 0 && errno != EINTR) {
      return jail::Cannot("wait for the VM");
    }
    if (all[0].revents != 0) return Failure{ErrorCode::kClosed, "it was stopped"};
    if (all[1].revents != 0) STOCKADE_CHECK(ReadConsole());
    if (all[2].revents != 0) return Ended();
    std::copy(all.begin() + own, all.end(), sources.begin());
    if (std::ranges::any_of(sources, &pollfd::revents)) return {};

    const Instant now = Clock().Now();
    if (deadline_ && now >= *deadline_) {
      timed_out_ = true;
      return WithConsole(Concat("the VM did not start within ",
                                FormatDuration(enclosure_.hypervisor.patience), " under ",
                                enclosure_.hypervisor.name()));
    }
    if (until && now >= *until) return {};
  }
}

Failure Machine::Explain(Failure failure) {
  if (failure.code != ErrorCode::kNetwork) return failure;
  const Status waited = Wait({}, std::chrono::seconds(2));
  if (!waited.ok()) return waited.failure();
  return WithConsole("the VM stopped answering");
}

Status Machine::ReadConsole() {
  std::array<char, 65536> buffer;
  const ssize_t size = read(console_.get(), buffer.data(), buffer.size());
  if (size == 0) console_ = Fd();
  if (size <= 0) return {};
  last_words_.append(buffer.data(), static_cast<size_t>(size));
  KeepEnd(last_words_, kLastWords);
  console_bytes_ += static_cast<uint64_t>(size);
  if (console_bytes_ > kMaxConsole) return WithConsole("the VM flooded its console");
  return {};
}

Failure Machine::Ended() {
  const std::string end = enclosed_->process.End();
  (void)ReadConsole();
  return WithConsole(Concat("the VM ended, as ", enclosure_.hypervisor.name(), ' ', end));
}

Failure Machine::WithConsole(std::string message) const {
  std::string words = last_words_;
  std::erase(words, '\r');
  std::ranges::replace(words, '\n', ' ');
  if (!Trim(words).empty()) message += Concat(" (", RepairUtf8(Trim(words)), ')');
  return {ErrorCode::kTierUnavailable, std::move(message)};
}

}  // namespace stockade::vm
