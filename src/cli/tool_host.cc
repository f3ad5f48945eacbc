#include "cli/tool_host.h"

#include <unistd.h>

#include <utility>

#include "base/text.h"

namespace stockade {

Result<std::unique_ptr<ToolHost>> ToolHost::Start(EventLoop& loop, const std::string& path,
                                                  std::function<void()> on_lost) {
  if (access(path.c_str(), R_OK) != 0) {
    return ErrnoFailure(ErrorCode::kInvalid, Concat("cannot open ", path));
  }
  auto host = std::make_unique<ToolHost>(loop);
  STOCKADE_TRY(host->helper_, PythonHelper::Start({.module = "stockade._tool_host",
                                                   .job = "runs the tools",
                                                   .settings = Json::Object{{"tools", path}},
                                                   .grace = std::chrono::milliseconds(500)}));
  STOCKADE_TRY(host->tools_, Json::Parse(host->helper_->greeting().body));
  const auto on_return = [&open = host->open_](Packet packet) {
    const auto entry = open.extract(packet.head["call"].IntegerOr(0));
    if (!entry.empty()) entry.mapped()(packet.head["ok"].IsTrue(), std::move(packet.body));
  };
  host->helper_->Listen(
      loop, {on_return, [&lost = host->lost_, on_lost = std::move(on_lost)](Failure why) {
               lost = std::move(why);
               on_lost();
             }});
  return host;
}

void ToolHost::Call(const ToolRequest& request, Done done) {
  if (lost_)
    return loop_.Post([done = std::move(done), why = lost_->message] { done(false, why); });
  open_.emplace(++calls_, std::move(done));
  helper_->Send(Json::Object{{"op", "call"}, {"call", calls_}, {"tool", request.tool}},
                request.arguments);
}

}  // namespace stockade
