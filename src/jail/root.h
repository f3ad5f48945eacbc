// Builds the guest's root from the spec's steps, and makes it the only one.
#ifndef STOCKADE_JAIL_ROOT_H_
#define STOCKADE_JAIL_ROOT_H_

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "jail/host_trees.h"
#include "jail/spec.h"

namespace stockade::jail {

class Root {
 public:
  // Needs a mount namespace of its own, from which nothing propagates.
  static Result<Root> Build(const Spec& spec, const HostTrees& trees);
  Status Enter() const;

  int scratch() const { return scratch_.get(); }
  int proc() const { return proc_.get(); }  // -1 where the host forbids a fresh one.

 private:
  Status Start(const Spec& spec);
  Status Take(const Step& step, int tree);
  Status Attach(const Step& step, int tree);
  Status Cover(const Step& step);
  Fd NewScratchFolder();
  Result<Fd> Reach(const Step& step, const std::string& path, bool folder);
  // The folder in which `path` can be made. It stays open until the next call.
  Result<int> ReachParent(const Step& step, const std::string& path);

  Fd root_;
  Fd scratch_;  // The guest sees only folders beneath its top.
  Fd proc_;
  std::vector<Fd> blanks_;  // They cover hidden folders, and may still get mount points.
  // The last one reached. Steps are sorted, so the next often needs the same.
  std::string parent_path_;
  Fd parent_;
  dev_t root_device_ = 0;
  dev_t scratch_device_ = 0;
  int scratch_folders_ = 0;
};

}  // namespace stockade::jail

#endif  // STOCKADE_JAIL_ROOT_H_
