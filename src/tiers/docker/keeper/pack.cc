#include "tiers/docker/keeper/pack.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <system_error>
#include <utility>

#include "base/fd.h"
#include "base/text.h"
#include "jail/kernel_files.h"
#include "tiers/docker/keeper/tar_writer.h"
#include "tiers/linux/mount_info.h"

namespace stockade::docker {
namespace {

namespace fs = std::filesystem;
using jail::Step;
using Entry = TarWriter::Entry;
using Kind = Entry::Kind;

class Packer {
 public:
  explicit Packer(const engine::Engine::Sink& sink) : tar_(sink) {}

  Status Pack(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      if (step.kind == Step::Kind::kHide) hidden_.insert(step.guest);
      if (step.kind == Step::Kind::kBind) covered_.insert(step.guest);
    }
    for (const Step& step : steps) STOCKADE_CHECK(Take(step));
    return tar_.Finish();
  }

 private:
  Status Take(const Step& step) {
    if (step.kind == Step::Kind::kHide) return {};
    const fs::path guest = step.guest;
    STOCKADE_TRY(const fs::path parent, Reach(guest.parent_path()));
    const std::string path = parent / guest.filename();
    if (step.kind == Step::Kind::kBind) return Copy(step.source, step.guest, path);
    if (written_.contains(path)) return {};
    if (step.kind == Step::Kind::kLink) return Add({Kind::kLink, path, step.source});
    if (step.kind == Step::Kind::kScratch) return Add({Kind::kFolder, path});
    STOCKADE_CHECK(Add({Kind::kFile, path, "", 0644, 0, step.source.size()}));
    return tar_.Write(step.source);
  }

  // Makes a folder, and gives its path without links: no entry may lie behind one.
  Result<fs::path> Reach(const fs::path& folder, int links_left = 40) {
    fs::path reached = "/";
    for (const fs::path& name : folder.relative_path()) {
      if (name.empty() || name == ".") continue;
      reached = name == ".." ? reached.parent_path() : reached / name;
      const auto found = written_.find(reached);
      if (found == written_.end()) {
        STOCKADE_CHECK(Add({Kind::kFolder, reached}));
      } else if (!found->second.empty()) {
        if (links_left == 0) return Failure{ErrorCode::kPolicy, "a link loops: " + found->first};
        STOCKADE_TRY(reached, Reach(reached.parent_path() / found->second, links_left - 1));
      }
    }
    return reached;
  }

  Status Add(const Entry& entry) {
    written_[entry.path] = entry.kind == Kind::kLink ? entry.target : "";
    return tar_.Add(entry);
  }

  // `guest` is what the steps call the place, and `path` is where it is.
  Status Copy(const std::string& host, const std::string& guest, const std::string& path) {
    struct stat status{};
    if (lstat(host.c_str(), &status) != 0) return {};
    Entry entry{.path = path, .mode = status.st_mode & 0777, .modified = status.st_mtime};
    if (status.st_uid == user_ && user_ != 0) entry.owner = jail::kGuestId;
    // The agent must start, whatever the umask of Stockade's installation was.
    if (IsWithin(guest, "/.stockade")) entry.mode |= (entry.mode & 0500U) >> 6U;

    if (S_ISDIR(status.st_mode)) {
      entry.kind = Kind::kFolder;
      if (!written_.contains(path)) STOCKADE_CHECK(Add(entry));
      return hidden_.contains(guest) ? Status() : CopyChildren(host, guest, path);
    }
    if (hidden_.contains(guest) || written_.contains(path)) return {};
    if (S_ISREG(status.st_mode)) return CopyFile(host, status, std::move(entry));
    std::error_code error;
    entry.kind = Kind::kLink;
    entry.target = fs::read_symlink(host, error);
    return error ? Status() : Add(entry);
  }

  Status CopyChildren(const std::string& host, const std::string& guest, const std::string& path) {
    for (const std::string& name : jail::ListFolder(host)) {
      const std::string child = fs::path(guest) / name;
      // An engine would take such a name for an order to delete.
      if (covered_.contains(child) || name.starts_with(".wh.")) continue;
      STOCKADE_CHECK(Copy(fs::path(host) / name, child, fs::path(path) / name));
    }
    return {};
  }

  Status CopyFile(const std::string& host, const struct stat& status, Entry entry) {
    if (entry.owner == 0 && (entry.mode & (S_IROTH | S_IXOTH)) == 0) return {};
    const Fd file(open(host.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (!file.valid()) return errno == EACCES ? Status() : jail::Cannot("read " + host);
    if (status.st_nlink > 1) {
      const auto [first, is_new] = inodes_.try_emplace({status.st_dev, status.st_ino}, entry.path);
      if (!is_new) {
        entry.kind = Kind::kHardLink;
        entry.target = first->second;
        return Add(entry);
      }
    }
    entry.kind = Kind::kFile;
    entry.size = static_cast<uint64_t>(status.st_size);
    STOCKADE_CHECK(Add(entry));
    for (uint64_t left = entry.size; left > 0;) {
      const ssize_t count = read(file.get(), buffer_.data(), std::min(left, buffer_.size()));
      if (count < 0) return jail::Cannot("read " + host);
      if (count == 0) {
        return Failure{ErrorCode::kTierUnavailable, host + " shrank as it was copied: try again"};
      }
      STOCKADE_CHECK(tar_.Write({buffer_.data(), static_cast<size_t>(count)}));
      left -= static_cast<uint64_t>(count);
    }
    return {};
  }

  TarWriter tar_;
  uid_t user_ = geteuid();
  std::set<std::string> hidden_;
  std::set<std::string> covered_;
  std::map<std::string, std::string> written_ = {{"/", ""}};  // With the target of each link.
  std::map<std::pair<dev_t, ino_t>, std::string> inodes_;
  std::array<char, 65536> buffer_{};
};

}  // namespace

Status Import(const engine::Engine& engine, const Layout& layout) {
  return engine.Import(
      layout.image, "LABEL stockade.root=1",
      [&](const engine::Engine::Sink& sink) { return Packer(sink).Pack(layout.contents); });
}

}  // namespace stockade::docker
