#include "serve/owner_session.h"

#include <optional>

#include "base/text.h"
#include "serve/file_packets.h"
#include "serve/request_fields.h"
#include "serve/sandbox_prompt.h"
#include "wire/bytes.h"

namespace stockade {
namespace {

constexpr size_t kMaxFailed = 10'000;

Failure Invalid(std::string message) { return {ErrorCode::kInvalid, std::move(message)}; }
Failure Closed() { return {ErrorCode::kClosed, "the sandbox is closed"}; }

// Whether opening and closing its like touches nothing of the host's, and so needs no waiting for.
bool IsRoutine(const Sandbox& sandbox) {
  const Policy& policy = sandbox.profile()->policy;
  return sandbox.profile()->tiers.front() == Tier::kWasm && policy.mounts.empty() &&
         policy.audit_path.empty() && !policy.network && !policy.outer;
}

Task<Result<std::shared_ptr<Sandbox>>> FailOn(Signal& closed) {
  co_await closed.Wait();
  co_return Closed();
}

}  // namespace

void OwnerSession::Receive(Packet packet) {
  const int64_t id = packet.head["id"].IntegerOr(-1);
  if (const Status status = Handle(id, std::move(packet)); !status.ok()) AnswerStatus(id, status);
}

Status OwnerSession::Handle(int64_t id, Packet packet) {
  const std::string_view op = packet.head["op"].StringOr("");
  const int64_t number = packet.head["sandbox"].IntegerOr(-1);
  const auto found = sandboxes_.find(number);
  if (op == "check") {
    tasks_.Start(Check(id, std::move(packet.body)));
  } else if (op == "environment") {
    AnswerStatus(id, venue_.SetEnvironment(packet.body));
  } else if (op == "open" || op == "fork") {
    if (number < 0 || found != sandboxes_.end() || opening_.contains(number)) {
      return Invalid("that sandbox number is taken");
    }
    const int64_t parent = packet.head["parent"].IntegerOr(-1);
    if (op == "open" || sandboxes_.contains(parent)) {
      tasks_.Start(Open(id, number, std::move(packet)));
    } else if (opening_.contains(parent)) {
      opening_.at(parent).early.push_back(std::move(packet));
    } else {
      return WhyAbsent(parent);
    }
  } else if (op == "close" && opening_.contains(number)) {
    opening_.at(number).closed = true;
    opening_.at(number).changed.Notify();
    Answer(id);
  } else if (opening_.contains(number)) {
    opening_.at(number).early.push_back(std::move(packet));
  } else if (found == sandboxes_.end()) {
    if (op != "close" || !Forget(number)) return WhyAbsent(number);
    Answer(id);
  } else if (op == "close") {
    AnswerStatus(id, found->second->Close());
    sandboxes_.erase(found);
  } else {
    return HandleFor(*found->second, id, std::move(packet));
  }
  return {};
}

// For a sandbox whose open has failed, or a fork that still waits for its parent's.
bool OwnerSession::Forget(int64_t number) {
  size_t found = failed_.erase(number);
  for (auto& [parent, opening] : opening_) {
    found += std::erase_if(opening.early, [this, number](const Packet& request) {
      if (request.head["sandbox"] != Json(number)) return false;
      AnswerStatus(request.head["id"].IntegerOr(-1), Closed());
      return true;
    });
  }
  return found > 0;
}

Failure OwnerSession::WhyAbsent(int64_t number) const {
  return failed_.contains(number) ? failed_.at(number) : Closed();
}

Status OwnerSession::HandleFor(Sandbox& sandbox, int64_t id, Packet packet) {
  const Json& head = packet.head;
  const std::string_view op = head["op"].StringOr("");
  if (op == "run") return Submit(sandbox, id, packet);
  if (op == "return") {
    sandbox.Return(head["call"].IntegerOr(0), head["ok"].IsTrue(), std::move(packet.body));
  } else if (op == "verdict") {
    sandbox.Decide(head["call"].IntegerOr(0), head["approved"].IsTrue());
  } else if (op == "cancel") {
    const int64_t* run = head["run"].integer();
    sandbox.Cancel(run != nullptr ? std::optional(*run) : std::nullopt);
    Answer(id);
  } else if (op == "reset") {
    sandbox.Reset(lifetime_.Bind([this, id](const Status& status) { AnswerStatus(id, status); }));
  } else if (op == "prompt") {
    STOCKADE_TRY(const Language language, ParseLanguage(head["language"].StringOr("")));
    tasks_.Start(WritePrompt(id, sandboxes_.at(head["sandbox"].IntegerOr(-1)), language));
  } else if (op == "budgets") {
    Answer(id, {}, sandbox.Budgets().Dump());
  } else if (op == "events") {
    Answer(id, {}, sandbox.LatestEvents());
  } else if (op == "process") {
    sandbox.Process({head["request"], std::move(packet.body)},
                    lifetime_.Bind([this, id](const Result<Packet>& reply) {
                      if (!reply.ok()) return AnswerStatus(id, reply.failure());
                      Answer(id, reply->head, reply->body);
                    }));
  } else if (op == "file") {
    return ServeFilePacket(sandbox, std::move(packet),
                           lifetime_.Bind([this, id](Result<Packet> answer) {
                             if (!answer.ok()) return AnswerStatus(id, answer.failure());
                             answer->head.Set("id", id);
                             send_(answer->head, answer->body);
                           }));
  } else {
    return Invalid(Concat("unknown request \"", Abbreviate(op, 40), "\""));
  }
  return {};
}

Task<Status> OwnerSession::Check(int64_t id, std::string source) {
  AnswerStatus(id, co_await venue_.Check(std::move(source)));
  co_return Status();
}

Task<Status> OwnerSession::Open(int64_t id, int64_t number, Packet packet) {
  Opening& opening = opening_.emplace(number, Opening{Signal(loop_)}).first->second;
  const Json& head = packet.head;
  auto making = head["op"] == Json("fork")
                    ? venue_.Fork(number, sandboxes_.at(head["parent"].IntegerOr(-1)),
                                  CallbacksFor(number, head))
                    : venue_.Open(number, std::move(packet.body), CallbacksFor(number, head));
  Result<std::shared_ptr<Sandbox>> made =
      co_await First(loop_, std::move(making), FailOn(opening.changed));
  const bool closed = opening.closed;
  if (closed) made = Closed();
  std::vector<Packet> early = std::move(opening_.extract(number).mapped().early);
  if (made.ok()) {
    if (id >= 0)
      send_(Json::Object{{"id", id}, {"result", (*made)->id()}, {"routine", IsRoutine(**made)}},
            {});
    sandboxes_.emplace(number, *std::move(made));
  } else {
    AnswerStatus(id, made.failure());
    if (id < 0 && !closed && failed_.size() < kMaxFailed) failed_.emplace(number, made.failure());
  }
  for (Packet& request : early) Receive(std::move(request));
  co_return Status();
}

Task<Status> OwnerSession::WritePrompt(int64_t id, std::shared_ptr<const Sandbox> sandbox,
                                       Language language) {
  const auto turn = co_await venue_.prompts().Enter();
  const Result<std::string> text = co_await PromptFor(*sandbox, language);
  if (text.ok()) {
    Answer(id, {}, *text);
  } else {
    AnswerStatus(id, text.failure());
  }
  co_return Status();
}

Status OwnerSession::Submit(Sandbox& sandbox, int64_t id, const Packet& packet) {
  const Json& head = packet.head;
  ByteReader body(packet.body);
  RunRequest request;
  request.tag = id;
  STOCKADE_TRY(request.language, ParseLanguage(head["language"].StringOr("")));
  STOCKADE_TRY(request.timeout, ReadTimeout(head["timeout"]));
  request.code = body.GetBytes(static_cast<size_t>(head["code_size"].IntegerOr(-1)));
  request.inputs = body.GetBytes(static_cast<size_t>(head["inputs_size"].IntegerOr(0)));
  request.stdin_bytes = body.rest();
  if (!body.ok()) return Invalid("the sizes in a run request do not fit its body");

  if (head["stream"].IsTrue()) {
    request.on_output = lifetime_.Bind(
        [this, id, number = head["sandbox"]](OutputStream stream, std::string_view bytes) {
          const char* name = stream == OutputStream::kStdout ? "stdout" : "stderr";
          send_(Json::Object{{"op", "output"}, {"sandbox", number}, {"run", id}, {"stream", name}},
                bytes);
        });
  }
  const size_t output_limit = sandbox.profile()->policy.limits.output.value.bytes;
  request.on_done = lifetime_.Bind([this, id, output_limit](const Result<RunReport>& report) {
    if (!report.ok()) return AnswerStatus(id, report.failure());
    const std::string text = report->ToJson().Dump();
    if (text.size() <= kMaxPacketBody) return Answer(id, output_limit, text);
    AnswerStatus(id, Invalid("the run's result is too large to return: lower limits.output"));
  });
  sandbox.Submit(std::move(request));
  return {};
}

Owner OwnerSession::CallbacksFor(int64_t sandbox, const Json& options) {
  const auto forward_as = [this, sandbox](const char* op) {
    return lifetime_.Bind([this, sandbox, op](const ToolRequest& request) {
      send_(Json::Object{{"op", op},
                         {"sandbox", sandbox},
                         {"run", request.run_tag},
                         {"call", request.call},
                         {"tool", request.tool}},
            request.arguments);
    });
  };
  Owner owner{.on_call = forward_as("call")};
  if (options["approver"].IsTrue()) owner.on_approve = forward_as("approve");
  if (options["events"].IsTrue()) {
    owner.on_event = lifetime_.Bind([this, sandbox](std::string_view line) {
      send_(Json::Object{{"op", "event"}, {"sandbox", sandbox}}, line);
    });
  }
  return owner;
}

void OwnerSession::Answer(int64_t id, Json result, std::string_view body) {
  if (id >= 0) send_(Json::Object{{"id", id}, {"result", std::move(result)}}, body);
}

void OwnerSession::AnswerStatus(int64_t id, const Status& status) {
  if (status.ok()) {
    Answer(id);
  } else if (id >= 0) {
    const auto& [code, message] = status.failure();
    const Json error = Json::Object{{"code", NameOf(code)}, {"message", Abbreviate(message, 8192)}};
    send_(Json::Object{{"id", id}, {"error", error}}, {});
  }
}

}  // namespace stockade
