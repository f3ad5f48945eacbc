// The sandbox's runs, one at a time: starts each, stops it when told to, and reports its end.
#ifndef STOCKADE_AGENT_RUNS_H_
#define STOCKADE_AGENT_RUNS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "agent/changes.h"
#include "agent/offspring.h"
#include "agent/process_server.h"
#include "agent/runner.h"

namespace stockade::agent {

class Network;

class Sampler;

class Runs {
 public:
  Runs(const Commons& commons, ProcessServer& processes, Changes& changes, Network& network,
       Sampler& sampler);

  // `order` is the Run, Pack, Unpack or Warm that followed `start`.
  Status Begin(const Message& start, Message order);
  // Either may come before its run, or after it.
  void Interrupt(uint32_t run);
  void Abort(uint32_t run);
  // Ends an interpreter that was started on a guess and has run nothing. Whatever comes instead may
  // install what an interpreter looks for as it starts.
  void DropStandby();

 private:
  struct Current {
    uint32_t number = 0;
    Runner* runner = nullptr;  // None for a held process.
    Offspring offspring;
    Duration cpu_before{};
    bool stopping = false;
    bool state_lost = false;
  };

  Status BeginCode(const std::string& language, Message order, std::string_view input);
  Status BeginProcess(int64_t number);
  void Insist(int times);
  void WatchCpu(Duration limit);
  void SignalOffspring(int signal);
  void End(Ending ending);
  std::vector<Change> TakeChanges();
  Duration Cpu() const;

  Commons commons_;
  ProcessServer& processes_;
  Changes& changes_;
  Network& network_;
  Sampler& sampler_;
  std::map<std::string, std::unique_ptr<Runner>> runners_;
  std::string standby_;  // Its language.
  std::optional<Current> current_;
  std::optional<uint32_t> stopped_early_;
  bool has_looked_ = false;
  Timer timer_;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_RUNS_H_
