// The tier's part of the user's cache: kernels, disks and snapshots, each a folder that never
// changes once it has its name. All of this blocks.
#ifndef STOCKADE_VM_STORE_H_
#define STOCKADE_VM_STORE_H_

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/json.h"
#include "base/result.h"
#include "environment/host.h"

namespace stockade::vm {

// For as long as this is held, nobody else removes the folder.
struct Entry {
  std::string Path(std::string_view name) const;
  std::string id() const;
  std::string key() const;  // The same for each state of it.

  std::string folder;
  Fd lock;
  bool built = false;  // Just now.
};

struct Recipe {
  std::string kind;
  std::string about;  // For people.
  std::string key;    // What it is.
  std::string stamp;  // Which state of that. A new one replaces the others.
  std::function<Status(const Entry& draft)> make;
  // An exact but slow stamp, or null. A thorough store builds anew if that has changed.
  std::function<Result<std::string>()> proof;
};

class Store {
 public:
  struct Options {
    environment::Context context;
    std::function<void(std::string_view)> progress;
    bool thorough = false;
  };

  // Also removes what killed processes have left.
  static Result<Store> Open(Options options);

  // Without a lock if there is none.
  Entry Find(const Recipe& recipe) const;
  // Of several callers, one builds and the others wait.
  Result<Entry> Obtain(const Recipe& recipe) const;
  // An empty folder, for the caller to discard.
  Result<Entry> Borrow() const;

  const std::string& folder() const { return folder_; }
  const environment::Context& context() const { return options_.context; }

 private:
  std::string FolderFor(const Recipe& recipe) const;
  Result<Entry> Build(const Recipe& recipe, Entry draft) const;
  void MakeRoomFor(const Recipe& recipe) const;

  Options options_;
  std::string folder_;
};

// Without their locks.
std::vector<Entry> ListEntries();
// {"kind", "about", "created", "size"}
Json ManifestOf(const Entry& entry);
// Running VMs keep the files that they have open.
void Discard(const Entry& entry);

// Changes when the file does; for a folder, when a name in it does.
std::string StampOf(const std::string& path);
// Readable by all, since a hypervisor may be another user; the store's own folder is private.
Result<Fd> CreateFile(const std::string& path, std::string_view bytes = {});

}  // namespace stockade::vm

#endif  // STOCKADE_VM_STORE_H_
