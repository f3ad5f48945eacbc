#include "jail/kernel_files.h"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include "base/text.h"

namespace stockade::jail {

Failure Cannot(std::string_view step) {
  return ErrnoFailure(ErrorCode::kTierUnavailable, Concat("cannot ", step));
}

Fd OpenFolder(const std::string& path, int from) {
  return Fd(openat(from, path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

std::vector<std::string> ListFolder(const std::string& path, int from) {
  std::vector<std::string> names;
  const int number = openat(from, path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(fdopendir(number), closedir);
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  return names;
}

std::string ReadText(const std::string& path, int from) {
  const Fd file(openat(from, path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t size = 0; (size = read(file.get(), buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), static_cast<size_t>(size));
  }
  return text;
}

bool WriteText(const std::string& path, std::string_view text, int from) {
  const Fd file(openat(from, path.c_str(), O_WRONLY | O_CLOEXEC));
  return file.valid() && write(file.get(), text.data(), text.size()) == std::ssize(text);
}

std::optional<uint64_t> LeadingNumber(std::string_view text) {
  text = Trim(text);
  uint64_t number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) return std::nullopt;
  return number;
}

std::optional<uint64_t> Field(std::string_view text, std::string_view key) {
  for (std::string_view line : PartsOf(text, '\n')) {
    if (!line.starts_with(key)) continue;
    line.remove_prefix(key.size());
    if (line.starts_with(' ') || line.starts_with('\t')) return LeadingNumber(line);
  }
  return std::nullopt;
}

}  // namespace stockade::jail
