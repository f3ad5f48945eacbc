#include "cli/scan_files.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/fd.h"
#include "base/text.h"

namespace stockade {
namespace {

namespace fs = std::filesystem;

// A syntax tree takes about a hundred times its text. Most of a notebook is its outputs.
constexpr size_t kMaxPythonMiB = 8;
constexpr size_t kMaxNotebookMiB = 128;

// These hold no source of their own, and are not worth a mention.
constexpr auto kBookkeeping = std::to_array<std::string_view>(
    {".git", ".hg", ".svn", "__pycache__", ".ipynb_checkpoints", ".mypy_cache"});
constexpr auto kInstalled =
    std::to_array<std::string_view>({"site-packages", "dist-packages", "node_modules"});

// Without waiting, in case it has become a pipe since it was listed.
Fd OpenToRead(const std::string& path) {
  return Fd(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

bool IsPythonScript(const fs::path& path) {
  if (path.has_extension()) return false;
  std::array<char, 128> start{};
  const ssize_t size = read(OpenToRead(path).get(), start.data(), start.size());
  const std::string_view text(start.data(), std::max<ssize_t>(size, 0));
  return text.starts_with("#!") && text.find("python") < text.find('\n');
}

bool IsEnvironment(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / "pyvenv.cfg", ignored) || fs::exists(folder / "conda-meta", ignored);
}

class Walk {
 public:
  Walk(fs::path root, const std::vector<std::string>& excluded) : root_(std::move(root)) {
    for (const std::string& glob : excluded) {
      const fs::path normal = fs::path(glob).lexically_normal();
      excluded_.push_back(normal.has_filename() ? normal : normal.parent_path());
    }
  }

  Result<ScanFiles> Run() && {
    if (const std::error_code error = List(root_)) {
      return Failure{ErrorCode::kInvalid,
                     Concat("cannot list ", root_.string(), ": ", error.message())};
    }
    while (!folders_.empty()) {
      const fs::path folder = std::move(folders_.back());
      folders_.pop_back();
      if (const std::error_code error = List(folder)) {
        files_.unscanned.push_back({Shown(folder), Concat("cannot be listed: ", error.message())});
      }
    }
    std::ranges::sort(files_.paths);
    return std::move(files_);
  }

 private:
  std::string Shown(const fs::path& path) const {
    return path.string().substr(root_ == "." || root_ == "./" ? 2 : 0);
  }

  bool IsExcluded(const fs::path& path) const {
    return std::ranges::any_of(excluded_, [&](const std::string& glob) {
      const auto matches = [&glob](const fs::path& text) {
        return fnmatch(glob.c_str(), text.c_str(), 0) == 0;
      };
      return matches(path.filename()) || matches(path.lexically_relative(root_)) || matches(path);
    });
  }

  std::error_code List(const fs::path& folder) {
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      Take(*entry);
    }
    return error;
  }

  void Take(const fs::directory_entry& entry) {
    const fs::path& path = entry.path();
    const std::string name = path.filename();
    if (std::ranges::count(kBookkeeping, name) > 0) return;
    std::error_code error;
    const bool link = entry.is_symlink(error);
    if (error) {
      files_.unscanned.push_back({Shown(path), Concat("cannot be examined: ", error.message())});
      return;
    }
    const bool folder = entry.is_directory(error);
    if (!folder && !HasPythonSuffix(name) &&
        (link || !entry.is_regular_file(error) || !IsPythonScript(path))) {
      return;
    }
    const auto skip = [&](const char* reason) { files_.skipped.push_back({Shown(path), reason}); };
    if (IsExcluded(path)) {
      skip("excluded");
    } else if (link) {
      skip("a symbolic link");
    } else if (folder && (std::ranges::count(kInstalled, name) > 0 || IsEnvironment(path))) {
      skip("installed packages");
    } else if (folder) {
      folders_.push_back(path);
    } else if (entry.is_regular_file(error)) {
      files_.paths.push_back(Shown(path));
    } else {
      files_.unscanned.push_back({Shown(path), "is no regular file"});
    }
  }

  fs::path root_;
  std::vector<std::string> excluded_;
  std::vector<fs::path> folders_;
  ScanFiles files_;
};

}  // namespace

bool IsNotebook(std::string_view path) { return ToLower(path).ends_with(".ipynb"); }

bool HasPythonSuffix(std::string_view path) {
  const std::string lower = ToLower(path);
  return lower.ends_with(".py") || lower.ends_with(".pyw") || IsNotebook(path);
}

Result<ScanFiles> FindScanFiles(const std::string& root, const std::vector<std::string>& excluded) {
  struct stat status{};
  if (stat(root.c_str(), &status) != 0) {
    return ErrnoFailure(ErrorCode::kInvalid, Concat("cannot scan \"", root, '"'));
  }
  if (S_ISREG(status.st_mode)) return ScanFiles{.paths = {root}};
  if (S_ISDIR(status.st_mode)) return Walk(root, excluded).Run();
  return Failure{ErrorCode::kInvalid, Concat(root, " is neither a regular file nor a folder")};
}

Result<std::string> ReadScanFile(const std::string& path) {
  const Fd file = OpenToRead(path);
  struct stat status{};
  if (!file.valid() || fstat(file.get(), &status) != 0) {
    return ErrnoFailure(ErrorCode::kInvalid, "cannot be opened");
  }
  const size_t mebibytes = IsNotebook(path) ? kMaxNotebookMiB : kMaxPythonMiB;
  if (std::cmp_greater(status.st_size, mebibytes << 20U)) {
    return Failure{ErrorCode::kInvalid, Concat("is larger than ", mebibytes, " MiB")};
  }
  return ReadAll(file.get(), mebibytes << 20U, "it");
}

}  // namespace stockade
