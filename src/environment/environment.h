// The interpreters and packages that a Linux tier shows to its guests.
#ifndef STOCKADE_ENVIRONMENT_ENVIRONMENT_H_
#define STOCKADE_ENVIRONMENT_ENVIRONMENT_H_

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/event_loop.h"
#include "base/result.h"
#include "policy/policy.h"

namespace stockade {

struct Environment {
  // A host folder or file, to be shown read-only. Parents come before what lies in them.
  struct Bind {
    std::string host;
    std::string guest;
  };
  // A symbolic link to make in the guest's root, where an interpreter is reached through one.
  struct Link {
    std::string guest;
    std::string target;
  };

  // The host's folder that holds environment.image's files, to be shown in place of the host's
  // system. Empty without an image. Its links mean nothing on the host: see image::RootFolder.
  std::string image_root;
  // Hexadecimal, and another whenever the files that are shown have changed: a key for copies of
  // them. Of the host's system it notices what is installed or removed, not a file edited by hand.
  std::string stamp;
  std::string stamp_without_snapshot;  // Only if it has one.

  // Beyond the system's folders.
  std::vector<Bind> binds;
  std::vector<Link> links;
  // Guest paths to cover afterwards: files that may hold credentials, in folders that are shown.
  std::vector<std::string> hidden;
  // Host files and folders that the host itself runs or believes when it resolves an environment.
  // No writable mount may let a guest change or replace them.
  std::vector<std::string> trusted;
  // Guest paths; empty if there is none.
  std::string python;
  std::string node;
  std::string snapshot;             // Of a Python that has imported environment.preload.
  std::string shell = "/bin/bash";  // For SHELL. It need not exist.
  // Folders to put first on the guest's PATH, and other variables that the interpreters need. With
  // an image, these are all of its PATH and its ENV.
  std::vector<std::string> path;
  std::vector<std::pair<std::string, std::string>> variables;
  // The top-level names that this Python can import, its standard library's among them.
  std::set<std::string, std::less<>> python_modules;
  // Keeps an image and packages on disk, so hold this Environment for as long as a guest uses it.
  std::shared_ptr<const void> lease;
};

namespace environment {
// The caches, and what `Environment::trusted` will hold, as far as that can be told without
// starting a program.
std::vector<std::string> ForeseeTrusted();
}  // namespace environment

class Environments {
 public:
  using Done = std::function<void(Result<std::shared_ptr<const Environment>>)>;

  // `runtime_folder` holds Stockade's own files. A tier that keeps copies needs `exact_stamps`: an
  // image that is a plain folder is then read through at each use.
  static std::unique_ptr<Environments> Make(EventLoop& loop, std::string runtime_folder,
                                            bool exact_stamps = false);
  virtual ~Environments() = default;

  // Never blocks the loop, and calls `done` from it, unless this object is destroyed first. The
  // answer is remembered while it stays true, so only the first use of an image or a set of
  // packages takes time.
  virtual void Resolve(const Policy& policy, Done done) = 0;
  // Whether Resolve would still give an answer with that stamp.
  virtual bool IsCurrent(const Policy& policy, std::string_view stamp) const = 0;
};

}  // namespace stockade

#endif  // STOCKADE_ENVIRONMENT_ENVIRONMENT_H_
