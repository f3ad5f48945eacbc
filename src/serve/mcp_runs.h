// The calls of `run_code`, with their progress and their approvals.
//
// After a handshake, an approval is a request of ours to the client. In the stateless protocol the
// call is answered with its questions, and the client repeats it with the answers. The run waits
// meanwhile, and is never started again.
#ifndef STOCKADE_SERVE_MCP_RUNS_H_
#define STOCKADE_SERVE_MCP_RUNS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/event_loop.h"
#include "base/lifetime.h"
#include "sandbox/sandbox.h"
#include "serve/mcp_peer.h"

namespace stockade {

class McpRuns {
 public:
  McpRuns(EventLoop& loop, Sandbox& sandbox, McpPeer& peer)
      : loop_(loop), sandbox_(sandbox), peer_(peer), ticker_(loop) {}

  Status Start(const McpRequest& request, Json arguments);
  // For a repeated call, whose `params` have a requestState.
  void Resume(const McpRequest& request, const Json& arguments, const Json& params);
  void Cancel(int64_t serial);

  // The sandbox's on_approve.
  void Ask(const ToolRequest& call);
  // Takes the client's response to a request of ours.
  void OnResponse(const Json& response);

 private:
  struct Question {
    int64_t call = 0;
    Json params;
  };
  struct Job {
    McpRequest request;  // The latest.
    Json arguments;
    std::string state;  // Set while the client has its questions, and good for one repeat.
    std::map<std::string, Question> questions;
    std::optional<Json> result;
    std::string output;  // Its end.
    int64_t ticks = 0;
  };

  void Put(int64_t tag, const std::string& key, Question question);
  void Decide(Job& job, const std::string& key, const Json& answer);
  void Finish(int64_t tag, const Result<RunReport>& report);
  void Advance(int64_t tag);
  void Tick();

  EventLoop& loop_;
  Sandbox& sandbox_;
  McpPeer& peer_;
  std::map<int64_t, Job> jobs_;  // By the run's tag.
  int64_t states_ = 0;
  Timer ticker_;
  Lifetime lifetime_;
};

}  // namespace stockade

#endif  // STOCKADE_SERVE_MCP_RUNS_H_
