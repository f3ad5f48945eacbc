#include "serve/guest_process.h"

#include <csignal>
#include <utility>

#include "base/waiting.h"

namespace stockade {

// The callback holds the process, so that it is killed even if the task is cancelled meanwhile.
Task<Result<std::shared_ptr<GuestProcess>>> GuestProcess::Start(Sandbox& sandbox, Json request) {
  request.Set("action", "start");
  request.Set("paced", true);
  const auto process = std::make_shared<GuestProcess>(sandbox);
  auto starting = Awaiting<Result<Packet>>([&](const auto& done) {
    sandbox.Process({std::move(request)}, [process, done](const Result<Packet>& reply) {
      if (reply.ok()) process->number_ = reply->head["process"].IntegerOr(0);
      done(reply);
    });
  });
  STOCKADE_CO_TRY(const Packet reply, co_await starting);
  process->pid_ = reply.head["pid"].IntegerOr(0);
  co_return process;
}

GuestProcess::~GuestProcess() {
  if (number_ != 0 && !ended_ && !alive_.expired()) Signal(SIGKILL);
}

void GuestProcess::Signal(int number) {
  sandbox_.Process({Json::Object{{"action", "kill"}, {"process", number_}, {"signal", number}}},
                   [](const auto& /*reply*/) {});
}

Task<Result<Packet>> GuestProcess::Ask(const char* action, Json head, std::string body) {
  head.Set("action", action);
  head.Set("process", number_);
  auto asking = Awaiting<Result<Packet>>(
      [&](auto done) { sandbox_.Process({std::move(head), std::move(body)}, std::move(done)); });
  co_return co_await asking;
}

Task<Result<GuestProcess::Output>> GuestProcess::Read() {
  STOCKADE_CO_TRY(Packet reply, co_await Ask("read", Json(), ""));
  co_return Output{reply.head["stream"].StringOr("") == "stderr", std::move(reply.body)};
}

Task<Status> GuestProcess::Write(std::string_view bytes, bool end) {
  do {
    const std::string_view part = bytes.substr(0, kMaxFileData);
    bytes.remove_prefix(part.size());
    const Json head = Json::Object{{"end", end && bytes.empty()}};
    STOCKADE_CO_CHECK(co_await Ask("write", head, std::string(part)));
  } while (!bytes.empty());
  co_return Status();
}

Task<Result<int64_t>> GuestProcess::Wait() {
  STOCKADE_CO_TRY(const Packet reply, co_await Ask("wait", Json(), ""));
  ended_ = true;
  fatal_signal_ = reply.head["signal"].IntegerOr(0);
  co_return reply.head["exit_code"].IntegerOr(1);
}

Task<Status> GuestProcess::Resize(int64_t rows, int64_t columns) {
  const Json head = Json::Object{{"rows", rows}, {"columns", columns}};
  STOCKADE_CO_CHECK(co_await Ask("resize", head, ""));
  co_return Status();
}

}  // namespace stockade
