#include "serve/guest_run.h"

#include <cstdint>
#include <memory>
#include <utility>

#include "base/lifetime.h"
#include "base/text.h"
#include "base/waiting.h"

namespace stockade {

Task<Result<RunReport>> RunIn(Sandbox& sandbox, RunRequest request) {
  bool ended = false;
  request.tag = sandbox.NewTag();
  const std::shared_ptr<void> guard(nullptr, [&sandbox, &ended, tag = request.tag](void* /*none*/) {
    if (!ended) sandbox.Cancel(tag);
  });
  const Lifetime listening;
  if (request.on_output) request.on_output = listening.Bind(std::move(request.on_output));
  auto running = Awaiting<Result<RunReport>>([&sandbox, &request](auto done) {
    request.on_done = std::move(done);
    sandbox.Submit(std::move(request));
  });
  Result<RunReport> report = co_await running;
  ended = true;
  co_return report;
}

std::string FailureText(const RunReport& report) {
  if (!report.error) return "";
  const auto& [type, message, traceback] = *report.error;
  const std::string summary = Concat(type, message.empty() ? "" : ": ", message);
  if (Contains(traceback, summary)) return traceback;
  return Concat(traceback, traceback.empty() || traceback.ends_with('\n') ? "" : "\n", summary);
}

}  // namespace stockade
