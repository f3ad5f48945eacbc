#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/fd.h"
#include "base/random_name.h"
#include "base/text.h"
#include "client/session.h"
#include "client/value_codec.h"
#include "stockade/stockade.h"

namespace stockade::v1 {
namespace {

namespace fs = std::filesystem;
using detail::Session;

constexpr size_t kChunkSize = size_t{1} << 20U;

[[noreturn]] void ThrowErrno(int number, std::string_view path) {
  throw std::system_error(number, std::generic_category(), EscapeForTerminal(path));
}

Packet Ask(Session& session, const char* action, Json fields, std::string_view body = {}) {
  fields.Set("action", action);
  return session.Request("file", std::move(fields), body);
}

Json AtPath(std::string_view path) {
  if (!IsUtf8(path)) ThrowErrno(EILSEQ, path);
  return Json::Object{{"path", path}};
}

// Reads or writes a guest's file from its start.
class GuestFile {
 public:
  GuestFile(Session& session, std::string_view path, bool write, bool executable = false)
      : session_(session) {
    Json fields = AtPath(path);
    fields.Set("executable", executable);
    fields.Set("write", write);
    handle_ = Ask(session_, "open", std::move(fields)).head["result"];
  }
  GuestFile(const GuestFile&) = delete;
  GuestFile& operator=(const GuestFile&) = delete;

  ~GuestFile() {
    try {
      Ask(session_, "close", Json::Object{{"handle", handle_}});
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): every write was confirmed.
    }
  }

  void ReadAll(const std::function<void(std::string_view)>& take) {
    for (bool more = true; more;) {
      const Json fields =
          Json::Object{{"handle", handle_}, {"offset", offset_}, {"size", kChunkSize}};
      const std::string chunk = Ask(session_, "read", fields).body;
      take(chunk);
      offset_ += chunk.size();
      more = chunk.size() == kChunkSize;
    }
  }

  void Write(std::string_view bytes) {
    while (!bytes.empty()) {
      const std::string_view chunk = bytes.substr(0, kChunkSize);
      Ask(session_, "write", Json::Object{{"handle", handle_}, {"offset", offset_}}, chunk);
      offset_ += chunk.size();
      bytes.remove_prefix(chunk.size());
    }
  }

 private:
  Session& session_;
  Json handle_;
  uint64_t offset_ = 0;
};

struct Entry {
  std::string name;
  std::string type;
};

std::vector<Entry> List(Session& session, std::string_view path) {
  const Json listed = detail::ParseJson(Ask(session, "list", AtPath(path)).body);
  std::vector<Entry> entries;
  if (listed.array() == nullptr) ThrowErrno(EPROTO, path);
  for (const Json& item : *listed.array()) {
    const std::string_view name = item["name"].StringOr("");
    // The names come from behind the wall, and become parts of host paths.
    if (name.empty() || name == "." || name == ".." ||
        name.find_first_of(std::string_view("/\0", 2)) != std::string_view::npos) {
      ThrowErrno(EPROTO, path);
    }
    entries.push_back({std::string(name), std::string(item["type"].StringOr(""))});
  }
  return entries;
}

bool IsFolder(Session& session, std::string_view path) {
  return Ask(session, "stat", AtPath(path)).head["result"]["type"].StringOr("") == "directory";
}

void MakeFolders(Session& session, const fs::path& path) {
  if (!path.has_relative_path()) return;
  try {
    if (IsFolder(session, path.native())) return;
  } catch (const std::system_error& error) {
    if (error.code().value() != ENOENT) throw;
    MakeFolders(session, path.parent_path());
  }
  try {
    Ask(session, "mkdir", AtPath(path.native()));
  } catch (const std::system_error& error) {
    if (error.code().value() != EEXIST || !IsFolder(session, path.native())) throw;
  }
}

void Remove(Session& session, const std::string& path) {
  try {
    Ask(session, "unlink", AtPath(path));
    return;
  } catch (const std::system_error& error) {
    if (error.code().value() != EISDIR) throw;
  }
  for (const Entry& entry : List(session, path)) Remove(session, Concat(path, '/', entry.name));
  Ask(session, "rmdir", AtPath(path));
}

void UploadFile(Session& session, const fs::path& host, const std::string& path) {
  const Fd source(open(host.c_str(), O_RDONLY | O_CLOEXEC));
  if (!source.valid()) ThrowErrno(errno, host.native());
  const bool executable =
      (fs::status(host).permissions() & fs::perms::owner_exec) != fs::perms::none;
  GuestFile target(session, path, true, executable);
  std::string chunk(kChunkSize, '\0');
  while (const ssize_t count = TEMP_FAILURE_RETRY(::read(source.get(), chunk.data(), kChunkSize))) {
    if (count < 0) ThrowErrno(errno, host.native());
    target.Write({chunk.data(), static_cast<size_t>(count)});
  }
}

void UploadFolder(Session& session, const fs::path& host, const std::string& path) {
  MakeFolders(session, path);
  for (const fs::directory_entry& entry : fs::directory_iterator(host)) {
    const std::string below = Concat(path, '/', entry.path().filename().native());
    if (entry.is_symlink()) continue;
    if (entry.is_directory()) UploadFolder(session, entry.path(), below);
    if (entry.is_regular_file()) UploadFile(session, entry.path(), below);
  }
}

// Not a link, a device, a mounted file or another user's.
bool CanBeReplaced(const fs::path& file, const struct statx& old) {
  return S_ISREG(old.stx_mode) && old.stx_uid == geteuid() &&
         (old.stx_attributes & STATX_ATTR_MOUNT_ROOT) == 0 && access(file.c_str(), W_OK) == 0 &&
         access(fs::absolute(file).parent_path().c_str(), W_OK) == 0;
}

// Where it can, into a new file that is renamed at the end: a failure keeps the old one, and no
// hard link is followed.
void DownloadFile(Session& session, const std::string& path, const fs::path& host) {
  GuestFile source(session, path, false);
  const auto copy_to = [&](const Fd& target) {
    if (!target.valid()) ThrowErrno(errno, host.native());
    source.ReadAll([&](std::string_view chunk) {
      if (!WriteAll(target.get(), chunk).ok()) ThrowErrno(errno, host.native());
    });
  };
  constexpr int kMake = O_WRONLY | O_CREAT | O_CLOEXEC;
  struct statx old{};
  const bool exists =
      statx(AT_FDCWD, host.c_str(), AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS, &old) == 0;
  if (exists && !CanBeReplaced(host, old))
    return copy_to(Fd(open(host.c_str(), kMake | O_TRUNC, 0666)));

  const bool executable = Ask(session, "stat", AtPath(path)).head["result"]["executable"].IsTrue();
  const Result<std::string> name = RandomName(16);
  if (!name.ok()) ThrowErrno(EIO, host.native());
  const fs::path partial = host.parent_path() / (".stockade-" + *name);
  try {
    const Fd target(open(partial.c_str(), kMake | O_EXCL, executable ? 0777 : 0666));
    if (exists && target.valid()) fchmod(target.get(), old.stx_mode & 0777U);
    copy_to(target);
    fs::rename(partial, host);
  } catch (...) {
    unlink(partial.c_str());
    throw;
  }
}

void DownloadFolder(Session& session, const std::string& path, const fs::path& host) {
  fs::create_directories(host);
  for (const Entry& entry : List(session, path)) {
    const std::string below = Concat(path, '/', entry.name);
    const fs::path target = host / entry.name;
    if (entry.type != "directory" && entry.type != "file") continue;
    // The guest chose this name, so a link that is already there must not lead elsewhere.
    if (fs::is_symlink(target)) ThrowErrno(ELOOP, target.native());
    if (entry.type == "directory") DownloadFolder(session, below, target);
    if (entry.type == "file") DownloadFile(session, below, target);
  }
}

}  // namespace

std::string Files::read(std::string_view path) const {
  std::string bytes;
  GuestFile(*session_, path, false).ReadAll([&bytes](std::string_view chunk) { bytes += chunk; });
  return bytes;
}

void Files::write(std::string_view path, std::string_view bytes) const {
  MakeFolders(*session_, fs::path(path).parent_path());
  GuestFile(*session_, path, true).Write(bytes);
}

std::vector<std::string> Files::list(std::string_view path) const {
  std::vector<std::string> names;
  for (Entry& entry : List(*session_, path)) names.push_back(std::move(entry.name));
  return names;
}

void Files::remove(std::string_view path) const {
  Json whole = AtPath(path);
  whole.Set("to_remove", true);
  Ask(*session_, "stat", std::move(whole));
  Remove(*session_, std::string(path));
}

void Files::upload(const fs::path& host, std::string_view path) const {
  if (fs::is_directory(host)) return UploadFolder(*session_, host, std::string(path));
  MakeFolders(*session_, fs::path(path).parent_path());
  UploadFile(*session_, host, std::string(path));
}

void Files::download(std::string_view path, const fs::path& host) const {
  if (IsFolder(*session_, path)) return DownloadFolder(*session_, std::string(path), host);
  if (host.has_parent_path()) fs::create_directories(host.parent_path());
  DownloadFile(*session_, std::string(path), host);
}

}  // namespace stockade::v1
