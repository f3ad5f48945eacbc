#include "cli/display_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <utility>

#include "base/text.h"

namespace stockade {
namespace {

std::string_view SuffixOf(std::string_view mime) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 12> kSuffixes = {{
      {"image/png", "png"},
      {"image/jpeg", "jpg"},
      {"image/gif", "gif"},
      {"image/webp", "webp"},
      {"image/svg+xml", "svg"},
      {"text/html", "html"},
      {"text/markdown", "md"},
      {"text/csv", "csv"},
      {"text/latex", "tex"},
      {"text/plain", "txt"},
      {"application/json", "json"},
      {"application/pdf", "pdf"},
  }};
  for (const auto& [known, suffix] : kSuffixes) {
    if (known == mime) return suffix;
  }
  return "bin";
}

Result<Fd> OpenFolder(const std::string& path, bool may_be_link) {
  std::error_code unmade;
  std::filesystem::create_directories(path, unmade);
  Fd folder(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC | (may_be_link ? 0 : O_NOFOLLOW)));
  if (folder.valid()) return folder;
  if (errno == ENOENT && unmade) errno = unmade.value();
  return ErrnoFailure(ErrorCode::kInvalid, Concat("cannot save displays in \"", path, '"'));
}

}  // namespace

Result<std::string> DisplayFiles::Save(const Display& display) {
  const std::filesystem::path folder = chosen_.value_or("stockade-displays");
  if (!folder_.valid()) {
    STOCKADE_TRY(folder_, OpenFolder(folder, chosen_.has_value()));
  }
  for (;;) {
    const std::string name = Concat("display-", ++last_number_, '.', SuffixOf(display.mime));
    const std::string path = folder / name;
    // O_EXCL also refuses a link, even a broken one.
    const Fd file(
        openat(folder_.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file.valid() && errno == EEXIST) continue;
    if (!file.valid()) return ErrnoFailure(ErrorCode::kInvalid, Concat("cannot make ", path));
    const Status written = WriteAll(file.get(), display.data);
    if (written.ok()) return path;
    unlinkat(folder_.get(), name.c_str(), 0);
    return Failure{ErrorCode::kInvalid, Concat(path, ": ", written.failure().message)};
  }
}

}  // namespace stockade
