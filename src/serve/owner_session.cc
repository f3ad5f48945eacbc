#include "serve/owner_session.h"

#include <optional>

#include "base/text.h"
#include "serve/file_packets.h"
#include "serve/request_fields.h"
#include "wire/bytes.h"

namespace stockade {
namespace {

Failure Invalid(std::string message) { return {ErrorCode::kInvalid, std::move(message)}; }
Failure Closed() { return {ErrorCode::kClosed, "the sandbox is closed"}; }

}  // namespace

OwnerSession::OwnerSession(EventLoop& loop, Supervisor& supervisor, Fd socket,
                           std::function<void(Status)> on_end)
    : supervisor_(supervisor),
      on_end_(std::move(on_end)),
      connection_(loop, std::move(socket), [this](std::string_view bytes) { OnData(bytes); }),
      surroundings_(loop),
      profiles_(loop, supervisor, surroundings_) {}

void OwnerSession::OnData(std::string_view bytes) {
  Result<std::vector<Packet>> packets = reader_.Receive(bytes);
  if (bytes.empty() || !packets.ok()) {
    on_end_(packets.ok() ? Status() : packets.failure());
    return;
  }
  for (Packet& packet : *packets) {
    const int64_t id = packet.head["id"].IntegerOr(-1);
    if (const Status status = Handle(id, std::move(packet)); !status.ok()) AnswerStatus(id, status);
  }
}

Status OwnerSession::Handle(int64_t id, Packet packet) {
  const std::string_view op = packet.head["op"].StringOr("");
  if (op == "open" || op == "check") {
    HandlePolicy(id, packet);
    return {};
  }
  if (op == "environment") {
    STOCKADE_TRY(const Json variables, Json::Parse(packet.body));
    surroundings_.Replace(variables);
    profiles_.ForgetThoseWithSecrets();
    Answer(id);
    return {};
  }
  if (op == "close" && awaited_.erase(packet.head["sandbox"].IntegerOr(-1)) > 0) {
    Answer(id);
    return {};
  }
  const auto found = sandboxes_.find(packet.head["sandbox"].IntegerOr(-1));
  if (found == sandboxes_.end()) return Closed();
  if (op != "close") return HandleFor(*found->second, id, std::move(packet));
  AnswerStatus(id, found->second->Close());
  Forget(found->first);
  return {};
}

void OwnerSession::HandlePolicy(int64_t id, const Packet& packet) {
  const bool opens = packet.head["op"].StringOr("") == "open";
  const Status status = opens ? Open(id, packet) : Check(id, packet);
  if (status.ok()) return;
  const int64_t number = packet.head["sandbox"].IntegerOr(-1);
  const auto retry = [this, id, packet, opens, number] {
    if (!opens || awaited_.erase(number) > 0) return HandlePolicy(id, packet);
    AnswerStatus(id, Closed());
  };
  if (surroundings_.RetryLater(retry)) {
    if (opens) awaited_.insert(number);
    return;
  }
  surroundings_.ForgetAnswers();
  AnswerStatus(id, status);
}

Status OwnerSession::Check(int64_t id, const Packet& packet) {
  STOCKADE_CHECK(CheckPolicy(packet.body, surroundings_));
  Answer(id);
  return {};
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
    sandbox.Reset([this, id](const Status& status) { AnswerStatus(id, status); });
  } else if (op == "prompt") {
    STOCKADE_TRY(const Language language, ParseLanguage(head["language"].StringOr("")));
    STOCKADE_CHECK(sandbox.CheckRuns(language));
    prompts_.try_emplace(id, sandbox, language, [this, id](const Result<std::string>& text) {
      prompts_.erase(id);
      if (!text.ok()) return AnswerStatus(id, text.failure());
      Answer(id, {}, *text);
    });
  } else if (op == "budgets") {
    Answer(id, {}, sandbox.Budgets().Dump());
  } else if (op == "events") {
    Answer(id, {}, sandbox.LatestEvents());
  } else if (op == "process") {
    sandbox.Process({head["request"], std::move(packet.body)},
                    [this, id](const Result<Packet>& reply) {
                      if (!reply.ok()) return AnswerStatus(id, reply.failure());
                      Answer(id, reply->head, reply->body);
                    });
  } else if (op == "file") {
    return ServeFilePacket(sandbox, std::move(packet), [this, id](Result<Packet> answer) {
      if (!answer.ok()) return AnswerStatus(id, answer.failure());
      answer->head.Set("id", id);
      Send(answer->head, answer->body);
    });
  } else {
    return Invalid(Concat("unknown request \"", Abbreviate(op, 40), "\""));
  }
  return {};
}

Status OwnerSession::Open(int64_t id, const Packet& packet) {
  const int64_t number = packet.head["sandbox"].IntegerOr(-1);
  if (number < 0 || sandboxes_.contains(number) || !awaited_.insert(number).second) {
    return Invalid("that sandbox number is taken");
  }
  Status found = profiles_.Find(
      packet.body, [this, id, number, head = packet.head](const Result<Equipment>& equipment) {
        Status status = Closed();
        if (awaited_.erase(number) > 0) {
          status = equipment.ok() ? OpenWith(*equipment, id, head) : equipment.failure();
        }
        if (!status.ok()) AnswerStatus(id, status);
      });
  if (!found.ok()) awaited_.erase(number);
  return found;
}

Status OwnerSession::OpenWith(const Equipment& equipment, int64_t id, const Json& head) {
  const int64_t number = head["sandbox"].IntegerOr(-1);
  const auto find = [this, number]() -> Sandbox* {
    const auto found = sandboxes_.find(number);
    return found != sandboxes_.end() ? found->second.get() : nullptr;
  };
  const auto on_open = [this, id, number, find](const Status& status) {
    const Sandbox* sandbox = find();
    if (sandbox != nullptr && status.ok()) return Answer(id, sandbox->id());
    Forget(number);
    AnswerStatus(id, status);
  };
  STOCKADE_TRY(sandboxes_[number],
               supervisor_.Open(equipment.profile,
                                equipment.Serve(CallbacksFor(number, head), find), on_open));
  return {};
}

void OwnerSession::Forget(int64_t sandbox) {
  sandboxes_.erase(sandbox);
  profiles_.StopIdleServersSoon();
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
    request.on_output = [this, id, number = head["sandbox"]](OutputStream stream,
                                                             std::string_view bytes) {
      const char* name = stream == OutputStream::kStdout ? "stdout" : "stderr";
      Send(Json::Object{{"op", "output"}, {"sandbox", number}, {"run", id}, {"stream", name}},
           bytes);
    };
  }
  const size_t output_limit = sandbox.profile()->policy.limits.output.value.bytes;
  request.on_done = [this, id, output_limit](const Result<RunReport>& report) {
    if (!report.ok()) return AnswerStatus(id, report.failure());
    const std::string text = report->ToJson().Dump();
    if (text.size() <= kMaxPacketBody) return Answer(id, output_limit, text);
    AnswerStatus(id, Invalid("the run's result is too large to return: lower limits.output"));
  };
  sandbox.Submit(std::move(request));
  return {};
}

Owner OwnerSession::CallbacksFor(int64_t sandbox, const Json& options) {
  const auto forward_as = [this, sandbox](const char* op) {
    return [this, sandbox, op](const ToolRequest& request) {
      Send(Json::Object{{"op", op},
                        {"sandbox", sandbox},
                        {"run", request.run_tag},
                        {"call", request.call},
                        {"tool", request.tool}},
           request.arguments);
    };
  };
  Owner owner{.on_call = forward_as("call")};
  if (options["approver"].IsTrue()) owner.on_approve = forward_as("approve");
  if (options["events"].IsTrue()) {
    owner.on_event = [this, sandbox](std::string_view line) {
      Send(Json::Object{{"op", "event"}, {"sandbox", sandbox}}, line);
    };
  }
  return owner;
}

void OwnerSession::Answer(int64_t id, Json result, std::string_view body) {
  if (id >= 0) Send(Json::Object{{"id", id}, {"result", std::move(result)}}, body);
}

void OwnerSession::AnswerStatus(int64_t id, const Status& status) {
  if (status.ok()) {
    Answer(id);
  } else if (id >= 0) {
    const auto& [code, message] = status.failure();
    const Json error = Json::Object{{"code", NameOf(code)}, {"message", Abbreviate(message, 8192)}};
    Send(Json::Object{{"id", id}, {"error", error}});
  }
}

void OwnerSession::Send(const Json& head, std::string_view body) {
  connection_.Write(EncodePacket(head, body));
}

}  // namespace stockade
