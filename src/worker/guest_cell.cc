#include "worker/guest_cell.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace stockade::worker {

GuestCell::GuestCell(const Commons& commons, StreamId stream)
    : commons_(commons),
      stream_(stream),
      mailbox_(commons.link, stream),
      host_(commons.link, stream, mailbox_, commons.cpus),
      files_(commons.disk, commons.library, commons.mounts, host_) {}

GuestCell::~GuestCell() {
  interpreters_.clear();
  commons_.link.Finish(stream_);
}

Status GuestCell::OnMessage(Message message) {
  switch (message.kind) {
    case MessageKind::kStart:
      start_ = std::move(message);
      return {};
    case MessageKind::kRun:
    case MessageKind::kPack:
    case MessageKind::kUnpack:
      mailbox_.BeginRun(message.id);
      mailbox_.Post(std::move(message));
      commons_.threads.Submit([self = shared_from_this(), start = std::move(start_)]() mutable {
        self->Run(std::move(start));
      });
      return {};
    case MessageKind::kReply:
    case MessageKind::kFetched:
      mailbox_.Post(std::move(message));
      return {};
    case MessageKind::kFileReply:
      mailbox_.PostFileReply(std::move(message));
      return {};
    case MessageKind::kFileRequest: {
      STOCKADE_TRY(const FileRequest request, DecodeFileRequest(message.body));
      commons_.link.Send(FileStreamOf(stream_), {MessageKind::kFileReply, message.id, "",
                                                 Encode(files_.HandleLocally(request))});
      return {};
    }
    default:
      return Failure{ErrorCode::kProtocol, "a message has a kind that no sandbox expects"};
  }
}

void GuestCell::Become(GuestCell& parent) {
  const Status copied = CopyFrom(parent);
  Json ended = Json::Object();
  if (!copied.ok()) ended.Set("failure", copied.failure().message);
  commons_.link.Send(stream_, {MessageKind::kEnded, 0, ended.Dump()});
}

Status GuestCell::CopyFrom(GuestCell& parent) {
  const std::unique_lock idle(parent.in_use_, std::try_to_lock);
  if (!idle) return Failure{ErrorCode::kInternal, "its parent is running"};
  files_.CopyFrom(parent.files_);
  for (const auto& [language, original] : parent.interpreters_) {
    STOCKADE_TRY(auto copy, Interpreter::Start(commons_.instances, language, files_, host_));
    STOCKADE_CHECK(copy->CopyFrom(*original, commons_.pages));
    interpreters_[language] = std::move(copy);
  }
  return {};
}

void GuestCell::Run(Message start) {
  const Result<Json> parsed = Json::Parse(start.head);
  const Json settings = parsed.ok() ? *parsed : Json();
  files_.TakeChanges();  // Those are the owner's.
  host_.Begin(std::move(start.body), Duration(settings["cpu_ns"].IntegerOr(0)));
  commons_.ticker.RunStarted();
  Result<Interpreter::Outcome> outcome =
      RunInterpreter(std::string(settings["language"].StringOr("")));
  commons_.ticker.RunEnded();

  Json ended = Json::Object{{"cpu_us", host_.End() / std::chrono::microseconds(1)}};
  if (outcome.ok()) {
    ended.Set("memory", outcome->memory);
    if (!outcome->crash.is_null()) ended.Set("crash", std::move(outcome->crash));
  } else {
    ended.Set("failure", outcome.failure().message);
  }
  ReportChanges();
  mailbox_.EndRun();
  commons_.link.Send(stream_, {MessageKind::kEnded, start.id, ended.Dump(), host_.Sample()});
}

Result<Interpreter::Outcome> GuestCell::RunInterpreter(const std::string& language) {
  const std::scoped_lock running(in_use_);
  if (!interpreters_.contains(language)) {
    STOCKADE_TRY(auto started, Interpreter::Start(commons_.instances, language, files_, host_));
    interpreters_[language] = std::move(started);
    if (commons_.setup) mailbox_.PostFirst(*commons_.setup);
  }
  uint64_t left = commons_.memory;
  for (const auto& [name, interpreter] : interpreters_) {
    if (name != language) left -= std::min(left, interpreter->growth());
  }
  Interpreter::Outcome outcome = interpreters_[language]->Run(left);
  if (!outcome.crash.is_null()) interpreters_.erase(language);
  return outcome;
}

void GuestCell::ReportChanges() {
  const FileChanges changes = files_.TakeChanges();
  const auto report = [this](const char* action, const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
      commons_.link.Send(stream_, {MessageKind::kChanged, 0, action, path});
    }
  };
  report("remove", changes.removed);
  report("mkdir", changes.folders);
  report("write", changes.written);
  if (changes.truncated) report("unlisted", {"/"});
}

}  // namespace stockade::worker
