#include "client/session.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "client/value_codec.h"

namespace stockade::v1::detail {
namespace {

Json Describe(const std::vector<Tool>& tools) {
  Json::Array described;
  for (const Tool& tool : tools) {
    if (!tool.function) throw StockadeError(Concat("the tool ", tool.name, " has no function"));
    described.emplace_back(Json::Object{{"name", tool.name},
                                        {"description", tool.description},
                                        {"parameters", Encode(tool.schema)},
                                        {"returns", Json::Object{}}});
  }
  return described;
}

Json SecondsOf(const RunOptions& options) {
  if (!options.timeout) return nullptr;
  // JSON would turn these into null, which means no time-out of the caller's.
  if (!std::isfinite(options.timeout->count())) throw StockadeError("timeout must be finite");
  return options.timeout->count();
}

Json AnswerTo(const Packet& notice, const char* op, const char* key, bool value) {
  return Json::Object{
      {"op", op}, {"sandbox", notice.head["sandbox"]}, {"call", notice.head["call"]}, {key, value}};
}

}  // namespace

Session::Session(std::string policy, SandboxOptions options)
    : options_(std::move(options)), link_(SupervisorLink::Get()), number_(link_->NextNumber()) {
  const Json body = Json::Object{{"policy", Json::Raw{std::move(policy)}},
                                 {"tools", Describe(options_.tools)},
                                 {"tier", options_.tier ? Json(*options_.tier) : Json()}};
  Request("open", Json::Object{{"events", false}, {"approver", options_.approve != nullptr}},
          body.Dump());
}

Session::Session(const std::shared_ptr<const Session>& parent)
    : options_(parent->options_), link_(parent->link_), number_(link_->NextNumber()) {
  Request("fork",
          Json::Object{{"parent", parent->number_}, {"approver", options_.approve != nullptr}});
}

Packet Session::Request(std::string_view op, Json head, std::string_view body,
                        const std::function<void(Packet)>& on_notice) {
  head.Set("op", op);
  head.Set("sandbox", number_);
  return link_->Request(std::move(head), body, on_notice);
}

Json Session::Run(std::string_view code, std::string_view language, const RunOptions& options) {
  const std::string inputs = options.inputs.empty() ? "" : Encode(options.inputs).Dump();
  const Json head = Json::Object{{"language", language},
                                 {"timeout", SecondsOf(options)},
                                 {"stream", options.on_output != nullptr},
                                 {"code_size", code.size()},
                                 {"inputs_size", inputs.size()}};
  const auto on_notice = [this, &options](Packet notice) {
    const Json run = notice.head["run"];
    try {
      if (notice.head["op"].StringOr("") == "output") {
        options.on_output(notice.head["stream"].StringOr(""), notice.body);
      } else {
        StartCallback(std::move(notice));
      }
    } catch (...) {
      // Nobody will be left to answer the run's calls.
      Request("cancel", Json::Object{{"run", run}});
      throw;
    }
  };
  return ParseJson(Request("run", head, Concat(code, inputs, options.stdin_bytes), on_notice).body);
}

void Session::Close() {
  // A forked copy has none of the threads, and must leave the parent's sandbox open.
  if (!link_->BelongsToThisProcess()) return;
  try {
    if (!closed_.exchange(true)) Request("close");
  } catch (const StockadeError&) {  // NOLINT(bugprone-empty-catch): it went with its supervisor.
  }
  // A tool that closes its own sandbox cannot wait for itself.
  std::unique_lock lock(mutex_);
  if (callbacks_.contains(std::this_thread::get_id())) return;
  callback_ended_.wait(lock, [this] { return callbacks_.empty(); });
}

void Session::StartCallback(Packet notice) {
  const std::lock_guard lock(mutex_);
  if (closed_) return;
  std::thread thread([this, keep = shared_from_this(), notice = std::move(notice)] {
    if (notice.head["op"].StringOr("") == "call") CallTool(notice);
    if (notice.head["op"].StringOr("") == "approve") AskApprover(notice);
    const std::lock_guard ending(mutex_);
    callbacks_.erase(std::this_thread::get_id());
    callback_ended_.notify_all();
  });
  callbacks_.insert(thread.get_id());
  thread.detach();
}

void Session::CallTool(const Packet& notice) {
  bool ok = false;
  std::string body;
  try {
    const auto tool =
        std::ranges::find(options_.tools, notice.head["tool"].StringOr(""), &Tool::name);
    if (tool == options_.tools.end()) throw StockadeError("there is no such tool");
    body = Encode(tool->function(Decode(ParseJson(notice.body)))).Dump();
    if (body.size() > kMaxPacketBody) {
      throw StockadeError(Concat("the result is larger than ", kMaxPacketBody, " bytes"));
    }
    ok = true;
  } catch (const std::exception& error) {
    body = error.what();
  } catch (...) {
    body = "the tool threw an exception";
  }
  link_->Notify(AnswerTo(notice, "return", "ok", ok), body);
}

void Session::AskApprover(const Packet& notice) {
  bool approved = false;
  try {
    approved = options_.approve({.tool = std::string(notice.head["tool"].StringOr("")),
                                 .arguments = Decode(ParseJson(notice.body))});
  } catch (...) {
    approved = false;
  }
  link_->Notify(AnswerTo(notice, "verdict", "approved", approved));
}

}  // namespace stockade::v1::detail
