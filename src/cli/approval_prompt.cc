#include "cli/approval_prompt.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "base/fd.h"
#include "base/text.h"
#include "serve/call_text.h"

namespace stockade {
namespace {

enum Answer : uint8_t { kNone, kNo, kYes };

std::string Question(const ToolRequest& request) {
  // A guest cannot write in reverse video, so it cannot imitate this.
  return Concat("\n\x1b[7m stockade \x1b[m ", ShowCall(request),
                "\n\x1b[7m Allow this call? [y/N] \x1b[m ");
}

}  // namespace

struct ApprovalPrompt::Terminal {
  Answer Ask(const std::string& question, Instant deadline) const {
    if (!IsOpen(deadline)) return kNone;
    // What was typed before the question appeared is no answer to it.
    tcflush(device.get(), TCIFLUSH);
    if (!WriteAll(device.get(), question).ok()) return kNo;
    std::string line;
    while (line.find_first_of("\r\n") == std::string::npos) {
      if (!AwaitTyping(deadline)) {
        (void)WriteAll(device.get(), "(no longer asked)\n");
        return kNone;
      }
      std::array<char, 256> typed{};
      const ssize_t count = read(device.get(), typed.data(), typed.size());
      if (count <= 0) return kNo;
      line.append(typed.data(), static_cast<size_t>(count));
    }
    const std::string word = ToLower(Trim(line));
    return word == "y" || word == "yes" ? kYes : kNo;
  }

  bool IsOpen(Instant deadline) const {
    pollfd watched{.fd = withdrawn.get(), .events = POLLIN};
    return std::chrono::steady_clock::now() < deadline && poll(&watched, 1, 0) == 0;
  }

  bool AwaitTyping(Instant deadline) const {
    while (IsOpen(deadline)) {
      std::array<pollfd, 2> watched{{{device.get(), POLLIN}, {withdrawn.get(), POLLIN}}};
      const auto left =
          std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
      poll(watched.data(), watched.size(), std::clamp<int64_t>(left.count(), 0, INT_MAX));
      if (watched[0].revents != 0) return true;
    }
    return false;
  }

  const Fd device{open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY)};
  const Fd withdrawn{eventfd(0, EFD_CLOEXEC)};
};

std::unique_ptr<ApprovalPrompt> ApprovalPrompt::Open(Console& console, Duration limit) {
  auto terminal = std::make_shared<Terminal>();
  if (!terminal->withdrawn.valid() || tcgetpgrp(terminal->device.get()) != getpgrp()) return {};
  return std::make_unique<ApprovalPrompt>(console, limit, std::move(terminal));
}

ApprovalPrompt::ApprovalPrompt(Console& console, Duration limit,
                               std::shared_ptr<const Terminal> terminal)
    : console_(console), limit_(limit), terminal_(std::move(terminal)) {}

ApprovalPrompt::~ApprovalPrompt() { eventfd_write(terminal_->withdrawn.get(), 1); }

void ApprovalPrompt::Ask(const ToolRequest& request, std::function<void(bool)> on_answer) {
  const Instant deadline = std::chrono::steady_clock::now() + limit_;
  console_.Interject([terminal = terminal_, question = Question(request),
                      deadline] { return terminal->Ask(question, deadline); },
                     [on_answer = std::move(on_answer)](int answer) {
                       if (answer != kNone) on_answer(answer == kYes);
                     });
}

}  // namespace stockade
