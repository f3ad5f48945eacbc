// The guest's copies of its mounts, on a tier that cannot show it the host's own files.
#ifndef STOCKADE_AGENT_COPIES_H_
#define STOCKADE_AGENT_COPIES_H_

#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "agent/changes.h"
#include "base/fd.h"
#include "base/json.h"
#include "wire/copy_entry.h"

namespace stockade::agent {

class Copies {
 public:
  // Reads the "copies" of Configure.
  Status Configure(const Json& list);

  // Applies the body of a Copy. After a failure the later ones are still applied.
  void Apply(std::string_view body);
  // The first failure since the last call, or nothing.
  std::string TakeFailure();

  bool Covers(std::string_view path) const { return Find(path, &Place::guest) != nullptr; }
  // Where the agent has what the guest has at a path that is covered.
  std::string StoreOf(std::string_view path) const;
  // What the guest has changed in writable copies since the last call, by the guest's paths.
  std::vector<Change> TakeChanges();

 private:
  struct Place {
    std::string guest;
    std::string store;  // For a file, the file in it.
    bool write = false;
  };

  const Place* Find(std::string_view path, std::string Place::* side) const;
  bool Make(const CopyEntry& entry, const std::string& path);

  std::vector<Place> places_;  // Each comes before those that lie in it.
  Changes changes_{std::numeric_limits<size_t>::max(), std::numeric_limits<size_t>::max()};
  Fd file_;  // The last that was made.
  std::string failure_;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_COPIES_H_
