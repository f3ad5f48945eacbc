#include "sandbox/process_service.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "sandbox/deliver.h"
#include "wire/file_protocol.h"

namespace stockade {

void ProcessService::Serve(Packet request, Seat* seat, Done done) {
  if (const Status prepared = Prepare(request); !prepared.ok()) {
    Deliver(loop_, std::move(done), prepared.failure());
    return;
  }
  seat->Ask({MessageKind::kProcessRequest, 0, request.head.Dump(), std::move(request.body)},
            [this, started = Starts(request) ? started_ : 0,
             process = request.head["process"].IntegerOr(0),
             done = std::move(done)](Result<Message> message) {
              return OnReply(started, process, std::move(message), done);
            });
}

Result<int64_t> ProcessService::AgentNumberOf(int64_t process) const {
  const auto found = numbers_.find(process);
  if (found != numbers_.end()) return found->second;
  return Failure{ErrorCode::kClosed, "the process has gone: its sandbox was reset or lost"};
}

// A command is logged before it is sent.
Status ProcessService::Prepare(Packet& request) {
  if (request.body.size() > kMaxFileData) {
    return Failure{ErrorCode::kInvalid, "a command, or one write to a process, is limited to 1MiB"};
  }
  if (!Starts(request)) {
    STOCKADE_TRY(const int64_t number, AgentNumberOf(request.head["process"].IntegerOr(0)));
    request.head.Set("process", number);
    return {};
  }
  if (!IsUtf8(request.body)) return Failure{ErrorCode::kInvalid, "the command is not valid UTF-8"};
  const Json& argv = request.head["argv"];
  return recorder_.Record("process.start",
                          Json::Object{{"process", ++started_},
                                       {"command", argv.is_null() ? Json(request.body) : argv}});
}

Status ProcessService::OnReply(int64_t started, int64_t process, Result<Message> message,
                               const Done& done) {
  if (!message.ok()) {
    Deliver(loop_, done, message.failure());
    return {};
  }
  Result<Json> head = message->head.size() <= 4096
                          ? Json::Parse(message->head)
                          : Failure{ErrorCode::kProtocol, "a process reply is too large"};
  if (!head.ok()) {
    Deliver(loop_, done, Failure{ErrorCode::kInternal, "the agent's answer cannot be read"});
    return head.failure();
  }
  if (const std::string* error = (*head)["error"].string()) {
    Deliver(loop_, done, Failure{ErrorCode::kInvalid, EscapeForTerminal(*error)});
    return {};
  }
  if (started != 0) {
    numbers_.emplace(started, (*head)["process"].IntegerOr(0));
    head->Set("process", started);
  }
  std::string body = Redact(process, (*head)["stream"].StringOr(""), std::move(message->body));
  Deliver(loop_, done, Packet{*std::move(head), std::move(body)});
  return {};
}

// Nothing is held back: a prompt would lack its end, and its reader may be guessing.
std::string ProcessService::Redact(int64_t process, std::string_view stream, std::string bytes) {
  if (stream == "end") {
    redactors_.erase({process, false});
    redactors_.erase({process, true});
  }
  if (secrets_.empty() || bytes.empty()) return bytes;
  const std::pair key(process, stream == "stderr");
  return redactors_.try_emplace(key, Redactor::WithoutDelay(secrets_)).first->second.Feed(bytes);
}

}  // namespace stockade
