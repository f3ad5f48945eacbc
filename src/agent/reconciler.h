// Makes the host's mounts like the guest's copies, once. It may be cut off or refused at any step,
// so what the host had goes last, and only if all else has worked. What was moved is moved, and not
// copied, which needs no quota and keeps its rights and links.
#ifndef STOCKADE_AGENT_RECONCILER_H_
#define STOCKADE_AGENT_RECONCILER_H_

#include <map>
#include <optional>
#include <set>
#include <string>

#include "agent/copies.h"
#include "agent/host_files.h"

namespace stockade::agent {

// The first change that the host did not take.
struct Refusal {
  std::string message;
  bool for_room = false;
};

class Reconciler {
 public:
  Reconciler(Copies& copies, HostFiles& host) : copies_(copies), host_(host) {}

  Task<std::optional<Refusal>> Run();
  // Where the copy should get the host's version again: paths, each followed by a NUL.
  const std::string& stale() const { return stale_; }

 private:
  Task<int> Place(std::string path, Item item);
  Task<int> Update(std::string path, Item item);
  Task<int> Move(std::string from, std::string to);
  Task<Status> RemoveGone(bool only_made_here);
  bool IsInPlace(const std::string& path, const Item& item) const;
  std::string AsideOf(const std::string& path) const;
  void Refused(const std::string& path, int error);

  Copies& copies_;
  HostFiles& host_;
  CopyIndex& agreed_ = copies_.agreed();
  CopyIndex now_;
  std::set<Item::Id> living_;
  std::map<Item::Id, std::string> displaced_;  // Where the host has what the guest has moved.
  std::map<std::string, std::string> aside_;   // From where, for what is out of the way.
  std::optional<Refusal> refusal_;
  std::string stale_;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_RECONCILER_H_
