// The guest's copies of its mounts, on a tier that cannot show it the host's own files.
#ifndef STOCKADE_AGENT_COPIES_H_
#define STOCKADE_AGENT_COPIES_H_

#include <string>
#include <string_view>
#include <vector>

#include "agent/copy_index.h"
#include "base/fd.h"
#include "base/json.h"
#include "wire/copy_entry.h"

namespace stockade::agent {

// Paths here are the guest's.
class Copies {
 public:
  // Reads the "copies" of Configure.
  Status Configure(const Json& list);

  // Applies the body of a Copy. After a failure the later ones are still applied.
  void Apply(std::string_view body);
  // Ends a round of Copies. Gives its first failure, or nothing.
  std::string Finish();

  bool Covers(std::string_view path) const { return Find(path) != nullptr; }
  bool AnyWritable() const;
  // Where the agent has what the guest has at a path that is covered.
  std::string StoreOf(std::string_view path) const;

  // The writable copies as they are now. It fails rather than leave anything out.
  Result<CopyIndex> Scan();
  // The same, as they were when the host last agreed with them.
  CopyIndex& agreed() { return agreed_; }

 private:
  struct Place {
    std::string guest;
    std::string store;  // For a file, the file in it.
    bool write = false;
    bool is_file = false;
  };

  const Place* Find(std::string_view path) const;
  bool Link(const Place& place) const;
  bool Make(const CopyEntry& entry);
  bool ReachParent(const std::string& path, bool make);
  void Remove(const std::string& path);
  void Agree(const std::string& path);
  void EndFile();
  Status Visit(const Place& place, const std::string& path, CopyIndex& found);

  std::vector<Place> places_;  // Each comes before those that lie in it.
  CopyIndex agreed_;
  int64_t newest_ = 0;  // Of all times of change that were seen.
  Fd file_;             // The last that was made,
  std::string file_path_;
  std::string reached_;  // and its folder.
  std::string failure_;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_COPIES_H_
