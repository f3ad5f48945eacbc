// Tells the supervisor what can be seen from inside, which that trusts no more than the agent.
#ifndef STOCKADE_AGENT_SAMPLER_H_
#define STOCKADE_AGENT_SAMPLER_H_

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "agent/process_table.h"
#include "agent/uplink.h"
#include "base/figures.h"
#include "meter/counters.h"
#include "meter/notifier.h"

namespace stockade::agent {

class Sampler {
 public:
  // There are `counters` only in a VM. Elsewhere the host reads them itself.
  Sampler(EventLoop& loop, Uplink& uplink, meter::Counters counters)
      : uplink_(uplink), timer_(loop), counters_(std::move(counters)) {}

  // With the head of Watch. It must come before the first process is started.
  void Begin(std::string_view head);
  // For when something is about to run.
  void Wake();
  Figures Take();

 private:
  // Adds up the rises of a sum over processes, which falls when one of them goes.
  struct Rises {
    int64_t Add(int64_t sum);

    int64_t last = 0;
    int64_t total = 0;
  };

  void Tick();
  void EstimateCalls(const ProcessTable& table, int64_t reaped_faults, Figures& figures);

  Uplink& uplink_;
  Timer timer_;
  meter::Counters counters_;
  std::shared_ptr<const meter::Notifier> notifier_;
  bool estimates_ = false;  // Nobody has counters.
  bool alert_ = false;
  Figures sent_;

  Rises cpu_;
  Rises reads_;
  Rises execs_;
  Rises writes_;
  Rises numbers_;
  Rises faults_;
  int64_t own_reads_ = 0;
  int64_t started_ = 0;
  int64_t last_bound_ = 0;  // On the processes started in the sample before.
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_SAMPLER_H_
