// MCP over the standard streams of a process that we start.
#include <chrono>
#include <map>
#include <optional>
#include <utility>

#include "base/child_process.h"
#include "base/connection.h"
#include "base/text.h"
#include "base/waiting.h"
#include "mcp/keeper.h"
#include "mcp/protocol.h"
#include "mcp/server_messages.h"
#include "mcp/transport.h"

namespace stockade::mcp {
namespace {

constexpr size_t kMaxLastWords = 32 << 10;  // Twice the longest secret, so that one can be hidden.
constexpr size_t kMaxUnwritten = size_t{256} << 20U;
// For what it wrote just before its end.
constexpr Duration kLastRead = std::chrono::milliseconds(50);

class CommandTransport final : public Transport {
 public:
  // Our ends of its stdin, stdout and stderr, and of the keeper's socket.
  CommandTransport(EventLoop& loop, std::vector<Fd> ends)
      : loop_(loop),
        ending_(loop),
        input_(loop, std::move(ends[0]), [](std::string_view) {}),
        output_(loop, std::move(ends[1]), [this](std::string_view bytes) { OnOutput(bytes); }),
        errors_(loop, std::move(ends[2]), [this](std::string_view bytes) { OnErrors(bytes); }),
        keeper_(loop, std::move(ends[3]), [this](std::string_view bytes) { OnKeeper(bytes); }) {}

  Task<Result<Json>> Exchange(Json request, HttpHeaders /*headers*/) override {
    STOCKADE_CO_CHECK(Send(request));
    Awaited awaited(*this, request["id"].IntegerOr(0));
    while (!awaited.response) co_await awaited.answered.Wait();
    co_return *std::move(awaited.response);
  }

  Task<Status> Notify(Json notification, HttpHeaders /*headers*/) override {
    co_return Send(notification);
  }

  bool ended() const override { return ended_; }
  std::string LastWords() const override { return last_words_; }

 private:
  // Is listed for as long as its task waits.
  struct Awaited {
    Awaited(CommandTransport& transport, int64_t its_id)
        : list(transport.awaited_), id(its_id), answered(transport.loop_) {
      list.emplace(id, this);
    }
    Awaited(const Awaited&) = delete;
    Awaited& operator=(const Awaited&) = delete;
    ~Awaited() { list.erase(id); }

    void Answer(Result<Json> given) {
      if (!response) response = std::move(given);
      answered.Notify();
    }

    std::map<int64_t, Awaited*>& list;
    int64_t id;
    Signal answered;
    std::optional<Result<Json>> response;
  };

  Failure End() const { return {ErrorCode::kNetwork, how_ended_.empty() ? "ended" : how_ended_}; }

  Status Send(const Json& message) {
    if (ended_) return End();
    if (input_.unwritten() > kMaxUnwritten) {
      return Failure{ErrorCode::kNetwork, "does not read its input"};
    }
    input_.Write(message.Dump() + '\n');
    return {};
  }

  void OnOutput(std::string_view bytes) {
    for (const Line& line : lines_.Add(bytes)) {
      Result<Json> message = ParseServerMessage(line);
      if (message.ok() && message->Find("method") != nullptr) {
        if (const std::optional<Json> answer = AnswerServer(*message)) (void)Send(*answer);
        continue;
      }
      // Whatever answers no request, such as a stray line of its log, is passed over.
      const auto found =
          awaited_.find((message.ok() ? (*message)["id"] : line.GuessId()).IntegerOr(0));
      if (found == awaited_.end()) continue;
      found->second->Answer(message.ok() ? std::move(message) : Unreadable(message.failure()));
    }
  }

  void OnErrors(std::string_view bytes) {
    last_words_ += bytes;
    KeepEnd(last_words_, kMaxLastWords);
  }

  void OnKeeper(std::string_view bytes) {
    how_ended_ += bytes;
    if (!bytes.empty()) return;
    ended_ = true;
    ending_.Set(kLastRead, [this] {
      for (const auto& [id, awaited] : awaited_) awaited->Answer(End());
    });
  }

  EventLoop& loop_;
  Timer ending_;
  LineSplitter lines_;
  std::map<int64_t, Awaited*> awaited_;
  std::string last_words_;
  std::string how_ended_;
  bool ended_ = false;
  Connection input_;
  Connection output_;
  Connection errors_;
  Connection keeper_;
};

}  // namespace

Result<std::shared_ptr<Transport>> StartCommand(EventLoop& loop, const McpServer& server) {
  ChildProcess::Options options{.arguments = {"/proc/self/exe", std::string(kKeeperCommand)},
                                .variables = server.variables,
                                .directory = server.directory};
  options.arguments.insert(options.arguments.end(), server.command.begin(), server.command.end());
  std::vector<Fd> ours;
  std::vector<Fd> theirs;
  while (ours.size() < 4) {
    STOCKADE_TRY(auto ends, MakeSocketPair());
    ours.push_back(std::move(ends.first));
    options.descriptors.push_back(theirs.emplace_back(std::move(ends.second)).get());
  }
  Result<ChildProcess> keeper = ChildProcess::Spawn(std::move(options));
  if (!keeper.ok()) {
    return Failure{ErrorCode::kNetwork, Concat("did not run (", keeper.failure().message, ')')};
  }
  keeper->Reap();
  return std::make_shared<CommandTransport>(loop, std::move(ours));
}

}  // namespace stockade::mcp
