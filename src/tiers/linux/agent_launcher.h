// What the Linux tiers share. Each only plans its wall: a spec for a trusted program of its own,
// which raises that wall around the agent (see jail_handle.h).
#ifndef STOCKADE_TIERS_LINUX_AGENT_LAUNCHER_H_
#define STOCKADE_TIERS_LINUX_AGENT_LAUNCHER_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "environment/environment.h"
#include "jail/spec.h"
#include "sandbox/guest_network.h"
#include "sandbox/launcher.h"
#include "tiers/linux/copies.h"
#include "tiers/linux/guest_view.h"
#include "tiers/linux/jails.h"
#include "tiers/linux/turns.h"

namespace stockade {

// The limits that the agent keeps, where nothing outside can tell the guest's processes apart. It
// is not trusted: the wall must have a hard bound around each.
struct AgentGuards {
  bool memory = false;
  bool disk = false;       // The sum of the scratch folders, where each is a file system.
  bool processes = false;  // By RLIMIT_NPROC, so the kernel must count this sandbox alone.
};

struct Blueprint {
  jail::Spec spec;
  std::vector<std::string> controls;  // Beside those that the program reports.
  AgentGuards guards;
  std::string remedy;  // Added to the message if the agent does not start.
};

class AgentLauncher : public Launcher {
 public:
  struct Traits {
    std::string program;  // In the runtime folder.
    bool cgroups = true;  // Whether its specs get cgroups beneath our own.
    bool copies = false;  // Whether guests get copies of the host's files, rather than the files.
    bool cheap = false;   // Whether any number of walls can be raised at once.
  };

  AgentLauncher(EventLoop& loop, std::string runtime_folder, Traits traits);
  ~AgentLauncher() override;

  bool Runs(Language /*language*/) const final { return true; }
  std::vector<std::string> HostPrograms() const override;
  void Describe(const std::shared_ptr<const Profile>& profile, Described done) final;
  Result<std::unique_ptr<Cell>> Launch(const std::shared_ptr<const Profile>& profile,
                                       const std::shared_ptr<const MountTable>& mounts,
                                       Cell::Listener& listener) final;

 protected:
  // It must not block: slow work is the program's.
  virtual Result<Blueprint> Plan(const Site& site) = 0;

  const std::string& runtime_folder() const { return folder_; }
  const OwnCgroups& cgroups() { return jails().cgroups(); }

 private:
  struct Stock;

  Jails& jails();
  Environments& environments();

  EventLoop& loop_;
  std::string folder_;
  Traits traits_;
  Turns turns_;
  // Each is made at its first use.
  std::unique_ptr<Environments> environments_;
  std::optional<Jails> jails_;
  std::unique_ptr<Stock> stock_;
  std::weak_ptr<const Environment> described_;
  std::shared_ptr<const Abilities> abilities_;  // Those of `described_`.
};

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_AGENT_LAUNCHER_H_
