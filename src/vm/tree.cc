#include "vm/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <deque>
#include <memory>
#include <string_view>

#include "base/text.h"
#include "environment/host.h"
#include "gate/sha256.h"
#include "jail/identity.h"
#include "jail/kernel_files.h"

namespace stockade::vm {
namespace {

mode_t Needed(const struct stat& status) {
  return S_ISDIR(status.st_mode) ? S_IROTH | S_IXOTH : S_IROTH;
}

class Scanner {
 public:
  Scanner(const Sight& sight, const struct stat& top, size_t budget)
      : sight_(sight), budget_(budget) {
    for (const std::string& path : sight.hidden) {
      struct stat status{};
      if (lstat(path.c_str(), &status) == 0) hidden_.emplace(status.st_dev, status.st_ino);
    }
    // As on the process tier, root's guests have the owner's rights to a tree that is private.
    const bool is_public = (top.st_mode & Needed(top)) == Needed(top);
    if (sight.as_nobody) user_ = is_public ? jail::kNobody : top.st_uid;
    if (sight.as_nobody) group_ = is_public ? jail::kNobody : top.st_gid;
  }

  Node Describe(std::string name, const std::string& path, const struct stat& status) const {
    Node node{.name = std::move(name),
              .mode = status.st_mode & S_IFMT,
              .id = {status.st_dev, status.st_ino}};
    const mode_t rights = RightsTo(status);
    if (sight_.hidden.contains(path) || hidden_.contains(node.id) ||
        (rights & Needed(status)) != Needed(status)) {
      node.mode = S_ISDIR(status.st_mode) ? S_IFDIR | 0755 : S_IFREG;
      return node;
    }
    node.mode |= (status.st_mode & S_IRWXU) | (rights << 3U) | rights;
    node.changed = status.st_mtim;
    node.listed = !S_ISDIR(status.st_mode);
    node.source = path;
    if (S_ISLNK(status.st_mode)) {
      std::array<char, PATH_MAX> target{};
      node.source =
          readlink(path.c_str(), target.data(), target.size() - 1) > 0 ? target.data() : "";
      node.size = node.source.size();
    } else if (S_ISREG(status.st_mode)) {
      node.size = static_cast<uint64_t>(status.st_size);
      node.touched = status.st_ctim;
    }
    return node;
  }

  void List(Node& folder) {
    if (budget_ == 0) return;
    const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.source.c_str()), closedir);
    struct stat status{};
    // A link that has taken the folder's place must not lead us elsewhere.
    if (!stream || fstat(dirfd(stream.get()), &status) != 0 ||
        FileId(status.st_dev, status.st_ino) != folder.id) {
      return;
    }
    std::vector<std::string> names;
    while (const dirent* entry = readdir(stream.get())) {
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
      if (names.size() > budget_) return;
    }
    budget_ -= names.size();
    std::ranges::sort(names);
    for (std::string& name : names) {
      if (fstatat(dirfd(stream.get()), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
      if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode))
        continue;
      const std::string path = Concat(folder.source, '/', name);
      folder.children.push_back(Describe(std::move(name), path, status));
    }
    folder.listed = true;
  }

 private:
  // Reading and executing, in the place of others' bits.
  mode_t RightsTo(const struct stat& status) const {
    const bool in_group = status.st_gid == group_ || (status.st_uid != user_ && !sight_.as_nobody &&
                                                      group_member(status.st_gid) != 0);
    const unsigned shift = status.st_uid == user_ ? 6 : (in_group ? 3 : 0);
    return (status.st_mode >> shift) & (S_IROTH | S_IXOTH);
  }

  const Sight& sight_;
  size_t budget_;
  std::set<FileId> hidden_;  // So that their other names are hidden too.
  uid_t user_ = geteuid();
  gid_t group_ = getegid();
};

void Print(const Node& node, std::string& text) {
  if (node.name == "__pycache__") return;
  text += Concat(node.name, '\0', node.mode, ' ', node.size, ' ');
  if (!S_ISDIR(node.mode) || !node.listed) {
    text += Concat(node.changed.tv_sec, '.', node.changed.tv_nsec, ' ', node.touched.tv_sec, '.',
                   node.touched.tv_nsec, node.source);
  }
  for (const Node& child : node.children) Print(child, text);
  text += '\0';
}

}  // namespace

Result<Node> Scan(const std::string& path, const Sight& sight, size_t budget) {
  const std::string real = environment::RealPath(path);
  struct stat status{};
  if (real.empty() || stat(real.c_str(), &status) != 0) return jail::Cannot("show " + path);
  Scanner scanner(sight, status, budget);
  Node top = scanner.Describe("", real, status);
  for (std::deque<Node*> waiting = {&top}; !waiting.empty(); waiting.pop_front()) {
    Node& node = *waiting.front();
    if (!node.listed) scanner.List(node);
    for (Node& child : node.children) {
      if (!child.listed) waiting.push_back(&child);
    }
  }
  return top;
}

std::string Fingerprint(const Node& node) {
  std::string text;
  Print(node, text);
  return Sha256(text);
}

}  // namespace stockade::vm
