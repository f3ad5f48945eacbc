#include "environment/image_python.h"

#include <elf.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <string_view>

#include "base/text.h"

namespace stockade::environment {
namespace {

using image::FileKind;
using image::RootFolder;

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kStem = "python3.";
constexpr int kOldestMinor = 9;
constexpr size_t kMaxText = size_t{64} << 10U;
constexpr size_t kMaxProgram = size_t{128} << 20U;
constexpr size_t kMaxFolders = 256;

// Distributions build these into the program, where looking cannot find them.
constexpr std::array kBuiltIn = {
    "_thread", "array",  "atexit", "binascii",  "builtins", "cmath",       "errno", "faulthandler",
    "fcntl",   "gc",     "grp",    "itertools", "marshal",  "math",        "posix", "pwd",
    "pyexpat", "select", "sys",    "syslog",    "time",     "unicodedata", "zlib"};

std::string Resolved(const RootFolder& root, const std::string& path) {
  return root.Resolve(path).value_or(GuestPath()).text();
}

// 12 for "python3.12" and "python3.12t"; 0 for what is no such name.
int MinorOf(std::string_view name) {
  if (!name.starts_with(kStem)) return 0;
  int minor = 0;
  const std::string_view rest(std::from_chars(name.begin() + kStem.size(), name.end(), minor).ptr,
                              name.end());
  return rest.empty() || rest == "t" ? minor : 0;
}

// Empty if it is static, or no program for x86-64.
std::string LoaderOf(const Fd& program) {
  const auto read = [&program](auto& target, uint64_t offset) {
    return pread(program.get(), &target, sizeof target, static_cast<off_t>(offset)) > 0;
  };
  Elf64_Ehdr header{};
  if (!read(header, 0) || header.e_machine != EM_X86_64) return {};
  for (size_t i = 0; i < header.e_phnum; ++i) {
    Elf64_Phdr part{};
    std::array<char, PATH_MAX> path{};
    if (!read(part, header.e_phoff + (i * sizeof part))) break;
    if (part.p_type != PT_INTERP || !read(path, part.p_offset)) continue;
    return {path.begin(), std::ranges::find(path, '\0')};
  }
  return {};
}

// The number between the first `before` and `after` that have only a number between them.
std::string NumberIn(std::string_view bytes, std::string_view before, char after) {
  for (size_t at = 0; (at = bytes.find(before, at)) != std::string_view::npos;) {
    at += before.size();
    const std::string_view rest = bytes.substr(at, 4);
    const size_t size = rest.find_first_not_of(kDigits);
    if (size > 0 && size < rest.size() && rest[size] == after)
      return std::string(rest.substr(0, size));
  }
  return {};
}

// As Python does: by os.py, in a folder above the program.
std::string LibraryOf(const RootFolder& root, const std::string& program) {
  const int named = MinorOf(NameIn(program));
  for (std::string prefix = FolderOf(program); !prefix.empty();) {
    prefix = FolderOf(prefix);
    for (const std::string& folder : {prefix + "/lib", prefix + "/lib64"}) {
      for (const std::string& name : named > 0 ? Strings{NameIn(program)} : root.List(folder)) {
        std::string library = Concat(folder, '/', name);
        if (MinorOf(name) > 0 && (root.KindOf(library + "/os.py") != FileKind::kNone ||
                                  root.KindOf(library + "/os.pyc") != FileKind::kNone)) {
          return library;
        }
      }
    }
  }
  return {};
}

std::string SettingIn(const std::string& settings, std::string_view key) {
  for (const std::string_view line : PartsOf(settings, '\n')) {
    const size_t sign = line.find('=');
    if (sign != std::string_view::npos && Trim(line.substr(0, sign)) == key) {
      return std::string(Trim(line.substr(sign + 1)));
    }
  }
  return {};
}

// With the places that Debian and Fedora add.
Strings SitesOf(const std::string& prefix, const std::string& series) {
  Strings sites;
  for (const char* middle : {"/local/lib64/", "/local/lib/", "/lib64/", "/lib/"}) {
    for (const char* last : {"/dist-packages", "/site-packages"}) {
      sites.push_back(Concat(prefix, middle, series, last));
    }
  }
  sites.push_back(prefix + "/lib/python3/dist-packages");
  return sites;
}

std::optional<ImagePython> Examine(const RootFolder& root, const std::string& program) {
  if (root.KindOf(program) != FileKind::kProgram) return std::nullopt;
  ImagePython python{.program = program, .base = Resolved(root, program)};
  const std::string outer = FolderOf(FolderOf(program));
  const std::string virtualenv = root.Read(outer + "/pyvenv.cfg", kMaxText);
  if (!virtualenv.empty() && IsWithin(python.base, Resolved(root, outer))) {  // It has a copy.
    python.base = Resolved(root, SettingIn(virtualenv, "home") + "/python3");
  }
  python.library = LibraryOf(root, python.base);
  const std::string series = NameIn(python.library);
  if (MinorOf(series) < kOldestMinor) return std::nullopt;

  Strings sites = virtualenv.empty() ? Strings() : SitesOf(outer, series);
  if (virtualenv.empty() ||
      ToLower(SettingIn(virtualenv, "include-system-site-packages")) == "true") {
    const Strings more = SitesOf(FolderOf(FolderOf(python.library)), series);
    sites.insert(sites.end(), more.begin(), more.end());
  }
  for (const std::string& site : sites) {
    const std::string real = Resolved(root, site);
    if (root.KindOf(site) == FileKind::kFolder && std::ranges::count(python.sites, real) == 0) {
      python.sites.push_back(real);
    }
  }
  return python;
}

// pyenv's shims are scripts, which start the version that its file names.
std::string BehindShims(const RootFolder& root, const std::string& folder) {
  if (NameIn(folder) != "shims") return folder;
  const Strings chosen = PartsOf(root.Read(FolderOf(folder) + "/version", kMaxText), '\n');
  return chosen.empty() ? folder : Concat(FolderOf(folder), "/versions/", chosen[0], "/bin");
}

// Empty if that file or folder is no module.
std::string ModuleOf(const RootFolder& root, const std::string& folder, const std::string& name) {
  std::string stem = name.substr(0, name.find('.'));
  const bool importable =
      stem == name ? root.KindOf(Concat(folder, '/', name)) == FileKind::kFolder
                   : name == stem + ".py" || name == stem + ".pyc" || name.ends_with(".so");
  return importable && stem != "__pycache__" && stem.find('-') == std::string::npos ? stem : "";
}

}  // namespace

std::optional<ImagePython> ImagePython::Find(const RootFolder& root, const Strings& path) {
  for (const std::string& entry : path) {
    const std::string folder = BehindShims(root, entry);
    for (const char* name : {"/python3", "/python"}) {
      if (std::optional<ImagePython> found = Examine(root, folder + name)) return found;
    }
  }
  for (const std::string& folder : path) {
    for (const std::string& name : root.List(folder)) {
      if (MinorOf(name) == 0) continue;
      if (std::optional<ImagePython> found = Examine(root, Concat(folder, '/', name))) return found;
    }
  }
  return std::nullopt;
}

std::set<std::string, std::less<>> ImagePython::Modules(const RootFolder& root,
                                                        const Strings& more) const {
  std::set<std::string, std::less<>> modules(kBuiltIn.begin(), kBuiltIn.end());
  Strings folders = {library, library + "/lib-dynload"};
  folders.insert(folders.end(), sites.begin(), sites.end());
  folders.insert(folders.end(), more.begin(), more.end());
  for (size_t i = 0; i < std::min(folders.size(), kMaxFolders); ++i) {
    const std::string folder = folders[i];
    for (const std::string& name : root.List(folder)) {
      modules.insert(ModuleOf(root, folder, name));
      if (!name.ends_with(".pth") || folders.size() > kMaxFolders ||
          std::ranges::count(sites, folder) == 0) {
        continue;
      }
      // Lines that are code or comments name no folder, and so add nothing.
      for (const std::string& line :
           PartsOf(root.Read(Concat(folder, '/', name), kMaxText), '\n')) {
        folders.push_back(Concat(line.starts_with('/') ? "" : folder + '/', Trim(line)));
      }
    }
  }
  modules.erase("");
  return modules;
}

Result<Json> ImagePython::Target(const RootFolder& root) const {
  const std::string loader = Resolved(root, LoaderOf(root.OpenFile(base)));
  const bool musl = NameIn(loader).starts_with("ld-musl") || NameIn(loader) == "libc.so";
  std::string c_minor;
  if (musl) {
    c_minor = NumberIn(root.Read(loader, kMaxProgram), Concat('\0', "1."), '.');
  } else {
    const std::string c_library = root.Read(FolderOf(loader) + "/libc.so.6", kMaxProgram);
    c_minor = NumberIn(c_library, "release version 2.", '.');
    if (c_minor.empty()) c_minor = NumberIn(c_library, "release version 2.", ',');
  }
  if (c_minor.empty()) {
    return Failure{ErrorCode::kTierUnavailable,
                   Concat("cannot choose wheels for the image's ", base,
                          ", which uses neither glibc nor musl: put the packages in the image")};
  }

  const std::string series = Concat("3.", MinorOf(NameIn(library)), '.');
  std::string patch;
  for (const std::string& file :
       {Concat(FolderOf(library), "/lib", NameIn(library), ".so.1.0"), base}) {
    if (patch.empty()) patch = NumberIn(root.Read(file, kMaxProgram), series, '\0');
  }
  return Json(Json::Object{{"program", base},
                           {"version", series + (patch.empty() ? "0" : patch)},
                           {"free_threaded", library.ends_with('t')},
                           {"c_library", musl ? "musl" : "glibc"},
                           {"c_minor", c_minor},
                           {"sites", Json::Array(sites.begin(), sites.end())}});
}

}  // namespace stockade::environment
