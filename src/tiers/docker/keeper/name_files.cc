#include "tiers/docker/keeper/name_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "base/fd.h"
#include "base/text.h"
#include "gate/sha256.h"
#include "jail/kernel_files.h"

namespace stockade::docker {
namespace {

// A file that is there is never replaced, since its inode is part of an image's name.
bool Provide(const std::string& path, const std::string& text) {
  if (jail::ReadText(path) == text) return true;
  std::string draft = path + ".XXXXXX";
  const Fd file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file.valid()) return false;
  const bool made = WriteAll(file.get(), text).ok() && fchmod(file.get(), 0644) == 0 &&
                    link(draft.c_str(), path.c_str()) == 0;
  unlink(draft.c_str());
  return made || jail::ReadText(path) == text;
}

}  // namespace

std::vector<Layout::Bind> NameFiles(const std::vector<jail::Step>& steps,
                                    const std::string& folder) {
  if (folder.empty()) return {};
  std::vector<Layout::Bind> binds;
  for (const jail::Step& step : steps) {
    if (step.guest != "/etc/hosts" && step.guest != "/etc/resolv.conf") continue;
    const std::string path = Concat(folder, '/', Sha256(step.source).substr(0, 32));
    if (step.kind != jail::Step::Kind::kFile || !Provide(path, step.source)) return {};
    binds.push_back({path, step.guest});
  }
  return binds;
}

}  // namespace stockade::docker
