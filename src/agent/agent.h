// The agent's parts, and which of them gets each of the supervisor's messages.
#ifndef STOCKADE_AGENT_AGENT_H_
#define STOCKADE_AGENT_AGENT_H_

#include "agent/calls.h"
#include "agent/changes.h"
#include "agent/children.h"
#include "agent/file_server.h"
#include "agent/guard.h"
#include "agent/network.h"
#include "agent/process_server.h"
#include "agent/runs.h"
#include "agent/sampler.h"
#include "agent/settings.h"
#include "agent/uplink.h"
#include "agent/write_back.h"

namespace stockade::agent {

class Agent {
 public:
  Agent(Fd channel, Fd output, Fd oom_score, Fd packet_log, meter::Counters counters);

  // Returns when the sandbox is closed.
  Status Serve();

 private:
  Status OnMessage(Message message);

  EventLoop loop_;
  Settings settings_;
  Uplink uplink_;
  Children children_;
  Network network_;
  Sampler sampler_;
  Calls calls_{loop_, uplink_, settings_};
  Copies copies_;
  WriteBack write_back_{loop_, uplink_, copies_};
  Guard guard_{loop_, uplink_};
  Commons commons_{loop_, settings_, uplink_, children_, calls_, copies_, write_back_, guard_};
  Changes changes_;
  FileServer files_{changes_};
  ProcessServer processes_{commons_};
  Runs runs_{commons_, processes_, changes_, network_, sampler_};
  Message start_;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_AGENT_H_
