#include "agent/agent.h"

#include <csignal>
#include <utility>

namespace stockade::agent {

Agent::Agent(Fd channel, Fd output, Fd oom_score, Fd packet_log, meter::Counters counters)
    : uplink_(loop_, std::move(channel), std::move(output),
              [this](Message message) { return OnMessage(std::move(message)); }),
      children_(loop_, settings_, std::move(oom_score)),
      network_(loop_, uplink_, std::move(packet_log)),
      sampler_(loop_, uplink_, std::move(counters)) {}

Status Agent::Serve() {
  STOCKADE_CHECK(calls_.Listen());
  uplink_.Send({MessageKind::kReady, 0, "[]"});
  loop_.Run();
  return uplink_.status();
}

Status Agent::OnMessage(Message message) {
  switch (message.kind) {
    case MessageKind::kConfigure:
      STOCKADE_CHECK(settings_.Configure(message.head));
      if (!settings_.snapshot.empty()) children_.SkipFirstIds();
      STOCKADE_CHECK(copies_.Configure(settings_.copies));
      STOCKADE_CHECK(guard_.Configure(settings_.guard));
      return network_.Configure(settings_.network);
    case MessageKind::kCopy:
      write_back_.OnCopy(message);
      return {};
    case MessageKind::kFileReply:
      return write_back_.OnReply(message);
    case MessageKind::kTrust:
      return network_.Trust(message.body);
    case MessageKind::kSetup:
      settings_.setup = std::move(message);
      return {};
    case MessageKind::kWatch:
      sampler_.Begin(message.head);
      return {};
    case MessageKind::kPurge:
      kill(-1, SIGKILL);
      return {};
    case MessageKind::kStart:
      sampler_.Wake();
      start_ = std::move(message);
      return {};
    case MessageKind::kRun:
    case MessageKind::kPack:
    case MessageKind::kUnpack:
    case MessageKind::kWarm:
      return runs_.Begin(std::exchange(start_, {}), std::move(message));
    case MessageKind::kReply:
    case MessageKind::kFetched:
      calls_.OnReply(std::move(message));
      return {};
    case MessageKind::kInterrupt:
      runs_.Interrupt(message.id);
      return {};
    case MessageKind::kAbort:
      runs_.Abort(message.id);
      return {};
    case MessageKind::kFileRequest: {
      STOCKADE_TRY(const FileRequest request, DecodeFileRequest(message.body));
      if (request.Changes()) runs_.DropStandby();
      uplink_.Send({MessageKind::kFileReply, message.id, "", Encode(files_.Handle(request))});
      return {};
    }
    case MessageKind::kProcessRequest:
      sampler_.Wake();
      runs_.DropStandby();
      processes_.Serve(std::move(message));
      return {};
    default:
      return Failure{ErrorCode::kProtocol, "a message has a kind that no sandbox expects"};
  }
}

}  // namespace stockade::agent
