#include "tiers/linux/copies.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "base/text.h"
#include "sandbox/host_mounts_table.h"

namespace stockade {
namespace {

namespace fs = std::filesystem;

// They are looked at before every run.
constexpr uint64_t kMaxNames = 200'000;
constexpr uint64_t kPage = 4096;

void Count(const fs::path& path, Copy& copy) {
  struct stat status{};
  lstat(path.c_str(), &status);
  const auto size = static_cast<uint64_t>(S_ISREG(status.st_mode) ? status.st_size : 0);
  copy.bytes += (size + kPage - 1) / kPage * kPage + kPage;
  ++copy.names;
}

}  // namespace

Result<std::vector<Copy>> PlanCopies(const MountTable& mounts) {
  std::vector<Copy> copies;
  uint64_t names = 0;
  for (size_t i = 0; i < mounts.specs().size(); ++i) {
    const MountSpec& spec = mounts.specs()[i];
    const auto unfit = [&spec](std::string_view why) {
      return Failure{ErrorCode::kPolicy,
                     EscapeForTerminal(
                         Concat("cannot mount ", spec.host, " at ", spec.guest.text(), ": ", why))};
    };
    for (const char* own : {"/.stockade", "/.copies", "/proc"}) {
      if (!spec.guest.IsWithin(own)) continue;
      return unfit(Concat("the sandbox provides ", own, "; choose a path such as /data"));
    }
    Copy& copy = copies.emplace_back(
        Copy{spec.guest.text(), Concat("/.copies/", i), spec.write, mounts.points()[i].is_file});
    std::error_code error;
    Count(fs::canonical(spec.host, error), copy);
    for (fs::recursive_directory_iterator entry(
             spec.host, fs::directory_options::skip_permission_denied, error);
         !error && entry != end(entry); entry.increment(error)) {
      if (++names > kMaxNames) {
        return unfit(Concat("this tier copies mounts, and they have more than ", kMaxNames,
                            " files. Mount less, or use the tier gvisor or process"));
      }
      Count(entry->path(), copy);
    }
  }
  std::ranges::sort(copies, {}, &Copy::guest);
  return copies;
}

Json ToJson(const std::vector<Copy>& copies) {
  Json::Array list;
  for (const Copy& copy : copies) {
    list.emplace_back(Json::Object{{"guest", copy.guest},
                                   {"store", copy.store},
                                   {"write", copy.write},
                                   {"file", copy.is_file}});
  }
  return list;
}

}  // namespace stockade
