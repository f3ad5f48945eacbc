#include "cli/serve_overlaps.h"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "base/text.h"
#include "sandbox/server_programs.h"

namespace stockade {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;

fs::path Real(const fs::path& path) {
  std::error_code ignored;
  return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
}

bool Holds(const fs::path& folder, const fs::path& path) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

// Whether any name on the way to `path`, its links' targets included, is an entry under `folder`.
bool LeadsThrough(const fs::path& path, const fs::path& folder, int links = 0) {
  std::error_code ignored;
  fs::path way = "/";
  for (const fs::path& name : fs::absolute(path, ignored).relative_path()) {
    if (name.empty() || name == ".") continue;
    if (Holds(folder, way)) return true;
    if (fs::is_symlink(way / name, ignored) &&
        (links == kMaxLinks ||
         LeadsThrough(way / fs::read_symlink(way / name, ignored), folder, links + 1))) {
      return true;
    }
    way = Real(way / name);
  }
  return false;
}

std::vector<std::string> ProgramsOf(const Policy& policy) {
  std::vector<std::string> programs = ServerPrograms(policy);
  if (policy.image.starts_with('/')) programs.push_back(policy.image);
  return programs;
}

// What `writer` could change of `other`'s, through a mount of that folder. To mount the same folder
// is only to share it.
std::optional<std::string> FindExposed(const Policy& writer, const fs::path& folder,
                                       const Policy& other) {
  for (const Mount& mount : other.mounts) {
    const bool guarded = std::ranges::count(writer.mounts, mount.host, &Mount::host) > 0;
    if (!guarded && LeadsThrough(mount.host, folder)) return mount.host;
  }
  const std::vector<std::string> guarded = ProgramsOf(writer);
  for (const std::string& program : ProgramsOf(other)) {
    if (std::ranges::count(guarded, program) > 0) continue;
    if (LeadsThrough(program, folder) || Holds(Real(program), folder)) return program;
  }
  return std::nullopt;
}

Failure Exposed(const Policy& writer, const Mount& mount, std::string_view what) {
  return {ErrorCode::kPolicy,
          Concat("the tenant ", writer.tenant, " mounts ", mount.host,
                 " writable, so its code could replace ", what, ": move one out of the other")};
}

}  // namespace

Status CheckOverlaps(const std::vector<server::TenantSettings>& tenants,
                     const std::optional<std::string>& tools) {
  for (const server::TenantSettings& tenant : tenants) {
    const Policy& writer = *tenant.policy.policy;
    for (const Mount& mount : writer.mounts) {
      if (!mount.write) continue;
      const fs::path folder = Real(mount.host);
      if (tools && (LeadsThrough(*tools, folder) || Real(*tools) == folder))
        return Exposed(writer, mount, Concat(*tools, ", the file of --tools"));
      for (const server::TenantSettings& other : tenants) {
        const Policy& theirs = *other.policy.policy;
        if (const auto path = FindExposed(writer, folder, theirs))
          return Exposed(writer, mount, Concat(*path, ", which ", theirs.tenant, " relies on"));
      }
    }
  }
  return {};
}

}  // namespace stockade
