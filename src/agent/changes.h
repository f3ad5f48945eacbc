// Finds what has changed in the writable folders, by comparing them with how they last were.
// Watches would miss less, but the kernel gives each user only a few, for all sandboxes together.
#ifndef STOCKADE_AGENT_CHANGES_H_
#define STOCKADE_AGENT_CHANGES_H_

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace stockade::agent {

struct Change {
  std::string_view action;  // "remove", "mkdir", "write", "link" or "unlisted".
  std::string path;

  bool operator==(const Change&) const = default;
};

class Changes {
 public:
  static constexpr size_t kMaxListed = 10'000;

  // A run cannot end before the comparison has, so that looks at only so many names.
  explicit Changes(size_t max_watched = 100'000) : max_watched_(max_watched) {}

  // The net effect since the last call. A root may be a file; other mounts in it are left out.
  std::vector<Change> Take(const std::vector<std::string>& roots);
  // Takes one path as it is now, so that its change is not reported.
  void Accept(const std::string& path);
  // Waits, for a tick of the kernel's clock at most, until a write would get a new time.
  void AwaitNewTime() const;

 private:
  struct Stamp {
    mode_t type = 0;
    ino_t inode = 0;
    off_t size = 0;
    int64_t changed = 0;

    bool operator==(const Stamp&) const = default;
  };
  struct Entry {
    Stamp stamp;
    uint64_t scan = 0;  // The last that saw it.
  };

  Stamp StampOf(const struct stat& about);
  void Visit(int parent, const char* name, const std::string& path, dev_t device, size_t depth);
  void Note(const std::string& path, const Stamp& stamp);

  size_t max_watched_;
  std::map<std::string, Entry> known_;
  std::vector<Change> found_;
  uint64_t scan_ = 0;
  size_t visited_ = 0;
  bool partial_ = false;
  int64_t partial_since_ = 0;  // When the last scan began, if it did not see everything.
  int64_t newest_ = 0;
};

}  // namespace stockade::agent

#endif  // STOCKADE_AGENT_CHANGES_H_
