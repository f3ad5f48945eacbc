// What a sandbox may do on the host, and what it is told when it may not.
#include <linux/magic.h>
#include <sys/vfs.h>

#include <cerrno>

#include "base/text.h"
#include "sandbox/host_mounts.h"

namespace stockade {
namespace {

using Guard = MountTable::Guard;

constexpr size_t kMaxShownPathSize = 300;
constexpr size_t kMaxShownListSize = 1000;

// "You can read and write /workspace, /tmp, /out. You can read /data."
std::string Advice(const MountTable& table) {
  std::string writable;
  std::string readable;
  const auto add = [](std::string& list, std::string_view path) {
    list.append(list.empty() ? "" : ", ").append(path);
  };
  for (const std::string_view folder : {kWorkspaceFolder, kTemporaryFolder}) {
    if (!table.Covers(*GuestPath::Parse(folder))) add(writable, folder);
  }
  for (const MountSpec& spec : table.specs()) {
    add(spec.write ? writable : readable, spec.guest.text());
  }
  const auto sentence = [](std::string_view start, std::string_view list) {
    return list.empty() ? "" : Concat(start, Abbreviate(list, kMaxShownListSize), ".");
  };
  return sentence(" You can read and write ", writable) + sentence(" You can read ", readable);
}

}  // namespace

int HostMounts::Deny(const GuestPath& path, std::string_view rule, std::string_view reason,
                     int error) const {
  const std::string shown = Abbreviate(path.text(), kMaxShownPathSize);
  callbacks_.denied({path.text(), std::string(rule),
                     EscapeForTerminal(Concat(shown, " ", reason, ".", Advice(*table_)))});
  return error;
}

int HostMounts::DenyGuarded(const GuestPath& path, Guard guard) const {
  switch (guard) {
    case Guard::kNone:
      return 0;
    case Guard::kPolicy:
      return Deny(path, "policy", "is or leads to the policy file, which cannot be changed",
                  EACCES);
    case Guard::kAuditLog:
      return Deny(path, "audit.path",
                  "is or leads to the audit log, which cannot be read or changed", EACCES);
    case Guard::kSecret:
      return Deny(path, "secrets",
                  "is or leads to a file with a secret, which cannot be read or changed", EACCES);
    case Guard::kMount:
      break;
  }
  return Deny(path, "mounts", "is or leads to another mount, and must stay as it is", EACCES);
}

// To a `quiet` request, what is out of reach does not exist.
HostMounts::Target HostMounts::Resolve(const GuestPath& path, bool follow, bool quiet) const {
  const auto refuse = [&](std::string_view reason) -> Target {
    return {.path = path,
            .place = {.error = quiet ? ENOENT : Deny(path, "mounts", reason, EACCES)}};
  };
  const std::optional<size_t> mount = FindMountPoint(table_->points(), path);
  if (!mount) return refuse("is outside the folders that this sandbox may use");
  HostPlace place = table_->Locate(*mount, path, follow);
  if (place.error == EXDEV) return refuse("follows a link that is absolute or leaves its mount");

  // A mount of / or /proc would show the supervisor's own memory, descriptors and environment.
  struct statfs file_system{};
  if (place.error == 0 &&
      (fstatfs(place.folder.get(), &file_system) != 0 || file_system.f_type == PROC_SUPER_MAGIC)) {
    return refuse("is in the host's process file system");
  }
  return {path, *mount, std::move(place)};
}

// Opening a device or a pipe can block, or act by itself.
int HostMounts::CheckOpen(const Target& target) const {
  if (!target.place.Is(S_IFREG)) {
    return Deny(target.path, "mounts", "is neither a regular file nor a folder", EACCES);
  }
  const Guard guard = table_->GuardOfFile(target.place);
  return guard == Guard::kPolicy ? 0 : DenyGuarded(target.path, guard);
}

int HostMounts::CheckWritable(const Target& target) const {
  if (!table_->specs()[target.mount].write ||
      table_->IsInReadOnlyPart(target.mount, target.place)) {
    return Deny(target.path, "mounts.write", "is in a read-only mount", EROFS);
  }
  if (!table_->IsFrozen(target.mount, target.place)) return 0;
  return Deny(target.path, "mounts.write",
              "belongs or leads to a program that runs outside the sandbox, and is read-only",
              EROFS);
}

int HostMounts::CheckContentChange(const Target& target) const {
  if (const int error = CheckWritable(target)) return error;
  return DenyGuarded(target.path, table_->GuardOfFile(target.place));
}

int HostMounts::CheckEntryChange(const Target& target) const {
  if (const int error = CheckWritable(target)) return error;
  if (LeadsToMountPoint(table_->points(), target.path)) return EBUSY;
  return DenyGuarded(target.path, table_->GuardOfEntry(target.place));
}

int HostMounts::Admit(const HostChange& change) const {
  return callbacks_.admit(change) ? 0 : EPERM;
}

}  // namespace stockade
