// A supervisor's jails before and after their use. Starting one and ending one each take the
// kernel milliseconds, for which no caller should wait.
#ifndef STOCKADE_TIERS_LINUX_JAILS_H_
#define STOCKADE_TIERS_LINUX_JAILS_H_

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "base/event_loop.h"
#include "base/result.h"
#include "jail/spec.h"
#include "tiers/linux/jail_handle.h"
#include "tiers/linux/own_cgroups.h"

namespace stockade {

class Jails {
 public:
  // With `spares`, a jail is started ahead when the same is asked for twice in a row.
  Jails(EventLoop& loop, std::string program, OwnCgroups cgroups, bool spares);
  ~Jails();

  const OwnCgroups& cgroups() const { return cgroups_; }

  // A jail that has never been used. This fills in the spec's cgroups. `files` stands for the
  // host's files that the spec shows, and must be another object once those have been replaced.
  Result<JailHandle> Take(jail::Spec spec, const std::shared_ptr<const void>& files);
  void Dismiss(JailHandle jail);

 private:
  Result<JailHandle> Start(jail::Spec spec);
  void StartSpare(const jail::Spec& spec);
  void DropSpare();
  void ScheduleClearing();

  EventLoop& loop_;
  std::string program_;
  OwnCgroups cgroups_;
  bool spares_;
  uint64_t last_number_;

  // What the last caller wanted, and a spare for the next that wants the same.
  std::string last_spec_;
  std::weak_ptr<const void> last_files_;
  std::optional<JailHandle> spare_;
  Timer spare_timer_;

  std::list<JailHandle> dismissed_;
  Timer clearing_;
};

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_JAILS_H_
