#include "tiers/linux/mount_info.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "jail/kernel_files.h"

namespace stockade {
namespace {

// The kernel writes blanks and backslashes as a backslash and three octal digits.
std::string Unescape(std::string_view field) {
  std::string text;
  while (!field.empty()) {
    const bool escaped = field.size() >= 4 && field.front() == '\\';
    auto byte = static_cast<unsigned char>(field.front());
    if (escaped) std::from_chars(field.data() + 1, field.data() + 4, byte, 8);
    text += static_cast<char>(byte);
    field.remove_prefix(escaped ? 4 : 1);
  }
  return text;
}

}  // namespace

std::vector<MountInfo> ParseMountInfo(std::string_view text) {
  std::vector<MountInfo> mounts;
  for (const std::string_view line : PartsOf(text, '\n')) {
    const std::vector<std::string> fields = PartsOf(line, ' ');
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 3) continue;
    mounts.push_back({Unescape(fields[3]), Unescape(fields[4]), std::string(dash[1]),
                      std::string(fields.back())});
  }
  return mounts;
}

std::string Rebase(std::string_view path, std::string_view folder, std::string_view other) {
  if (path == folder) return std::string(other);
  return Concat(other == "/" ? "" : other, path.substr(folder == "/" ? 0 : folder.size()));
}

}  // namespace stockade
