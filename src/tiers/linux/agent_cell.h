// One wall of a Linux tier, with the agent behind it. It is raised once Begin has its environment.
#ifndef STOCKADE_TIERS_LINUX_AGENT_CELL_H_
#define STOCKADE_TIERS_LINUX_AGENT_CELL_H_

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/lifetime.h"
#include "tiers/linux/agent_launcher.h"
#include "tiers/linux/copy_feed.h"
#include "tiers/linux/warm_up.h"

namespace stockade {

class AgentCell final : public Cell, private Cell::Listener {
 public:
  using Resolved = Result<std::shared_ptr<const Environment>>;

  // What all of a tier's cells share.
  struct Links {
    EventLoop& loop;
    Turns& turns;
    Jails& jails;
    bool copies;
    std::function<Result<Blueprint>(const Site&)> plan;
  };

  struct Order {
    std::shared_ptr<const Profile> profile;
    std::shared_ptr<const MountTable> mounts;
    std::optional<Language> warm;    // The interpreter to start before it is ready, if it can.
    WarmUp::OnSnapshot on_snapshot;  // Makes it a zygote.
  };

  AgentCell(Links links, Order order, Cell::Listener& listener);
  ~AgentCell() override;

  // The callback does nothing once this cell is gone.
  std::function<void(const Resolved&)> Begin();
  // For a spare, at any stage of its start. The listener hears OnReady as for a new cell.
  void HandTo(Cell::Listener& listener);
  // Told once, with the language of the first run.
  void OnFirstUse(std::function<void(Language)> tell) { on_first_use_ = std::move(tell); }

  bool ready() const { return ready_; }
  // Null until it is known.
  const Environment* environment() const { return environment_.get(); }
  const std::string& no_snapshot() const { return no_snapshot_; }

  void Send(const Message& message) override;
  size_t Backlog() const override { return inner_ ? inner_->Backlog() : 0; }
  std::unique_ptr<ByteStream> Accept(uint32_t connect) override;
  void Interrupt(uint32_t run) override { inner_->Interrupt(run); }
  void Abort(uint32_t run) override { inner_->Abort(run); }
  void KillProcesses() override { inner_->KillProcesses(); }
  void Kill(std::string reason) override;
  bool Saving() const override { return feed_ && feed_->Saving(); }
  HostUsage Measure() override;

 private:
  const Policy& policy() const { return order_.profile->policy; }

  // The stages of a start, in order.
  Status Raise();
  void OnReady(const Json& controls) override;
  void Warm();
  void OnWarm(WarmUp::Outcome outcome);
  void Announce();

  std::optional<Language> LanguageToWarm() const;
  Status OnMessage(Message message) override;
  void OnLost(const Failure& why) override;

  Links links_;
  Order order_;
  Cell::Listener* listener_;
  std::function<void(Language)> on_first_use_;
  std::optional<Failure> killed_;
  Turns::Ticket turn_;
  std::shared_ptr<const Environment> environment_;  // Its packages stay on disk while it is held.
  std::optional<JailHandle> jail_;
  std::vector<std::string> controls_;
  std::string remedy_;
  std::string no_snapshot_;
  bool ready_ = false;
  bool agent_guards_ = false;
  Json guarded_;  // How often the agent says that each limit was met.
  std::unique_ptr<Cell> inner_;
  std::optional<CopyFeed> feed_;
  std::optional<WarmUp> warm_up_;
  Lifetime lifetime_;
};

}  // namespace stockade

#endif  // STOCKADE_TIERS_LINUX_AGENT_CELL_H_
