#include "policy/mounts.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "policy/host_path.h"

namespace stockade {
namespace {

constexpr size_t kMaxMounts = 256;
constexpr std::array<std::string_view, 3> kReservedPaths = {"/usr/lib/python3.14",
                                                            "/usr/share/zoneinfo", "/dev"};

Result<GuestPath> ParseMountPoint(std::string_view text) {
  STOCKADE_TRY(GuestPath path, GuestPath::Parse(text));
  for (const std::string_view name : kReservedPaths) {
    STOCKADE_TRY(const GuestPath reserved, GuestPath::Parse(name));
    if (path.Contains(reserved) || reserved.Contains(path)) {
      return Failure{ErrorCode::kPolicy,
                     Concat("a mount at ", Quoted(path.text()), " would overlap ", name,
                            ", which the sandbox provides; choose a path such as /data")};
    }
  }
  return path;
}

Status Add(Mount mount, std::vector<Mount>& mounts) {
  if (std::ranges::count(mounts, mount.guest, &Mount::guest) > 0) {
    return Failure{ErrorCode::kPolicy, Concat(Quoted(mount.guest.text()), " is mounted twice")};
  }
  if (mounts.size() == kMaxMounts) {
    return Failure{ErrorCode::kPolicy, Concat("there are more than ", kMaxMounts, " mounts")};
  }
  mounts.push_back(std::move(mount));
  return {};
}

Result<Mount> ParseMount(const Node& entry, std::string_view directory) {
  STOCKADE_CHECK(entry.ExpectKeys({"host", "guest", "write"}));
  const Node* host = entry.Find("host");
  const Node* guest = entry.Find("guest");
  if (host == nullptr || guest == nullptr) return entry.Error("a mount needs a host and a guest");
  STOCKADE_CHECK(host->String());
  Result<std::string> resolved = ResolveHostPath(directory, host->text);
  if (!resolved.ok()) return host->Error(resolved.failure().message);
  Mount mount{.host = *std::move(resolved)};
  STOCKADE_TRY(mount.guest, guest->Parsed(ParseMountPoint));
  if (const Node* write = entry.Find("write")) {
    STOCKADE_TRY(mount.write, write->Boolean());
  }
  return mount;
}

// Read from the right, as the host's path may hold colons.
Result<Mount> ParseMountOption(std::string_view text, std::string_view directory) {
  Mount mount{.write = text.ends_with(":rw")};
  if (mount.write || text.ends_with(":ro")) text.remove_suffix(3);
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || !text.substr(colon).starts_with(":/")) {
    return Failure{ErrorCode::kPolicy, "expected HOST:GUEST or HOST:GUEST:rw, as in ./data:/data"};
  }
  STOCKADE_TRY(mount.host, ResolveHostPath(directory, text.substr(0, colon)));
  STOCKADE_TRY(mount.guest, ParseMountPoint(text.substr(colon + 1)));
  return mount;
}

}  // namespace

Result<std::vector<Mount>> ParseMounts(const Node& list, std::string_view directory) {
  if (list.kind != Node::Kind::kList) {
    return list.Error("expected a list of tables; in TOML, start each with [[mounts]]");
  }
  std::vector<Mount> mounts;
  for (const Node& entry : list.children) {
    STOCKADE_TRY(Mount mount, ParseMount(entry, directory));
    const Status added = Add(std::move(mount), mounts);
    if (!added.ok()) return entry.Error(added.failure().message);
  }
  return mounts;
}

Status OverrideMounts(const PolicyOverrides& overrides, std::vector<Mount>& mounts) {
  std::vector<Mount> given;
  for (const std::string& text : overrides.mounts) {
    const Result<Mount> mount = ParseMountOption(text, overrides.directory);
    const Status added = mount.ok() ? Add(*mount, given) : mount.failure();
    if (!added.ok()) {
      return Failure{ErrorCode::kPolicy,
                     Concat("--mount ", Quoted(text), ": ", added.failure().message)};
    }
  }
  for (Mount& mount : given) {
    std::erase_if(mounts, [&mount](const Mount& old) { return old.guest == mount.guest; });
    STOCKADE_CHECK(Add(std::move(mount), mounts));
  }
  return {};
}

}  // namespace stockade
