#include "cli/mcp_command.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <memory>
#include <utility>

#include "cli/background.h"
#include "cli/console.h"
#include "cli/policy_loading.h"
#include "cli/runner.h"
#include "cli/stop_signals.h"
#include "serve/mcp_session.h"

namespace stockade {
namespace {

// Past this much that the client has not read, we read no more of its requests.
constexpr size_t kMaxBacklog = size_t{64} << 20U;
constexpr Duration kLastAnswersLimit = std::chrono::seconds(2);

// Empty at the end. Whoever started us may have left the descriptor non-blocking.
std::string ReadInput() {
  std::string bytes(size_t{256} << 10U, '\0');
  ssize_t count = 0;
  while ((count = read(STDIN_FILENO, bytes.data(), bytes.size())) < 0) {
    if (errno != EAGAIN && errno != EINTR) return "";
    pollfd readable{.fd = STDIN_FILENO, .events = POLLIN};
    poll(&readable, 1, -1);
  }
  bytes.resize(static_cast<size_t>(count));
  return bytes;
}

class StdioServer {
 public:
  StdioServer(EventLoop& loop, Runner& runner)
      : loop_(loop),
        runner_(runner),
        signals_(loop, [this] { End(); }),
        console_(loop, [this] { Advance(); }),
        reader_(loop),
        last_call_(loop) {}

  Result<int> Serve() {
    STOCKADE_TRY(const int64_t number, runner_.Open([this](const ToolRequest& call, const auto&) {
      session_->Ask(call);
    }));
    Sandbox& sandbox = *runner_.Find(number);
    session_ = std::make_unique<McpSession>(loop_, sandbox, [this](const Json& message) {
      console_.JsonLine(STDOUT_FILENO, message.Dump());
    });
    Advance();
    loop_.Run();
    STOCKADE_CHECK(sandbox.Close());
    return signals_.exit_code();
  }

 private:
  void Advance() {
    if (console_.error() != 0) End();
    if (ending_) {
      if (session_->idle() && console_.idle()) loop_.Stop();
    } else if (reader_.idle() && console_.backlog() < kMaxBacklog) {
      reader_.Start(ReadInput, [this](const std::string& bytes) { OnInput(bytes); });
    }
  }

  void OnInput(std::string_view bytes) {
    if (ending_) return;
    for (const mcp::Line& line : lines_.Add(bytes.empty() ? "\n" : bytes)) session_->Receive(line);
    if (bytes.empty()) End();
    Advance();
  }

  void End() {
    if (std::exchange(ending_, true)) return;
    runner_.CancelAll();
    last_call_.Set(kLastAnswersLimit, [this] { loop_.Stop(); });
    loop_.Post([this] { Advance(); });
  }

  EventLoop& loop_;
  Runner& runner_;
  StopSignals signals_;
  Console console_;
  Background reader_;
  Timer last_call_;
  mcp::LineSplitter lines_;
  std::unique_ptr<McpSession> session_;
  bool ending_ = false;
};

}  // namespace

Result<int> McpCommand(SandboxOptions options) {
  options.usual_log = [] { return LogInStateFolder("mcp"); };
  EventLoop loop;
  STOCKADE_TRY(const auto runner, Runner::Make(loop, options));
  return StdioServer(loop, *runner).Serve();
}

}  // namespace stockade
