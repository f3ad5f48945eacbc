#include "vm/kernel.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <map>
#include <set>
#include <system_error>
#include <utility>

#include "base/text.h"
#include "environment/cache.h"
#include "jail/kernel_files.h"
#include "vm/tools.h"

namespace stockade::vm {
namespace {

namespace fs = std::filesystem;
using environment::Context;
using environment::NamesIn;

constexpr const char* kPackage = "linux-image-cloud-amd64";
constexpr std::string_view kRemedy =
    "set STOCKADE_KERNEL to a folder that has a kernel's boot/vmlinuz-* and lib/modules";
constexpr size_t kMaxFile = size_t{1} << 30U;

// The devices, the file systems and the packet filter. What these depend on is added.
constexpr std::string_view kModules =
    "virtio_mmio virtio_console vmw_vsock_virtio_transport virtio_blk crc32c_generic erofs ext4 "
    "nfnetlink_log nf_tables nft_chain_nat nft_redir nft_log";

struct Compression {
  std::string_view magic;
  const char* tool;
  const char* package;
};
constexpr std::array<Compression, 4> kCompressions = {{{"\x02\x21\x4C\x18", "lz4", "lz4"},
                                                       {"\xFD\x37zXZ", "xz", "xz-utils"},
                                                       {"\x28\xB5\x2F\xFD", "zstd", "zstd"},
                                                       {"\x1F\x8B", "gzip", "gzip"}}};

Failure Unusable(std::string_view why) {
  return {ErrorCode::kTierUnavailable, Concat("there is no kernel for the VM: ", why)};
}

// Writes an ELF file to `path`, from bytes that may be compressed.
Status Expand(std::string_view bytes, const std::string& path, const Context& context) {
  for (const Compression& known : kCompressions) {
    if (!bytes.starts_with(known.magic)) continue;
    const std::string_view tool = known.tool;
    const std::string packed = Concat(path, '.',
                                      tool == "gzip"   ? "gz"
                                      : tool == "zstd" ? "zst"
                                                       : tool);
    STOCKADE_CHECK(CreateFile(packed, bytes));
    environment::Strings command = {known.tool, "-dq", packed};
    if (tool == "lz4") command.push_back(path);
    STOCKADE_CHECK(RunTool(command, Concat("install the package ", known.package), context));
    (void)std::remove(packed.c_str());
    return {};
  }
  if (!bytes.starts_with("\177ELF"))
    return Unusable("its compression is not lz4, xz, zstd or gzip");
  STOCKADE_CHECK(CreateFile(path, bytes));
  return {};
}

// The compressed kernel in a bzImage, as the x86 boot protocol locates it.
std::string_view PayloadOf(std::string_view image) {
  if (image.size() < 0x250 || image.substr(0x202, 4) != "HdrS") return image;
  std::array<uint32_t, 2> offset_and_size{};
  std::memcpy(offset_and_size.data(), &image[0x248], sizeof offset_and_size);
  const size_t start =
      ((static_cast<uint8_t>(image[0x1F1]) + size_t{1}) * 512) + offset_and_size[0];
  std::string_view payload = image.substr(std::min(start, image.size()), offset_and_size[1]);
  // The build appends the size, which only gzip's own format ends with.
  if (payload.size() > 4 && !payload.starts_with(kCompressions.back().magic))
    payload.remove_suffix(4);
  return payload;
}

std::string ModuleName(const fs::path& file) {
  std::string name = file.filename();
  name.resize(std::min(name.size(), name.find(".ko")));
  std::ranges::replace(name, '-', '_');
  return name;
}

// Copies modules into an entry, under names that sort in the order in which they must be loaded.
class Modules {
 public:
  Modules(const std::string& folder, const Entry& draft, const Context& context)
      : draft_(draft), context_(context) {
    for (const std::string& line : PartsOf(jail::ReadText(folder + "/modules.builtin"), '\n')) {
      taken_.insert(ModuleName(line));
    }
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, error); !error && entry != end(entry);
         entry.increment(error)) {
      if (entry->path().filename().string().find(".ko") == std::string::npos) continue;
      files_[ModuleName(entry->path())] = entry->path();
    }
  }

  Status Take(const std::string& name) {
    if (!taken_.insert(name).second) return {};
    if (!files_.contains(name)) {
      if (name == "crc32c_generic") return {};  // Later kernels have none, and need none.
      return Unusable(Concat("it lacks the module ", name, "; ", kRemedy));
    }
    const std::string path = draft_.Path(name);
    STOCKADE_TRY(const std::string packed, ReadFile(files_[name], kMaxFile));
    STOCKADE_CHECK(Expand(packed, path, context_));
    STOCKADE_TRY(const std::string bytes, ReadFile(path, kMaxFile));
    constexpr std::string_view kField("\0depends=", 9);
    if (const size_t found = bytes.find(kField); found != std::string::npos) {
      for (const std::string& other : PartsOf(&bytes[found + kField.size()], ',')) {
        STOCKADE_CHECK(Take(ModuleName(other)));
      }
    }
    const std::string numbered = draft_.Path(Concat(++number_, '-', name, ".ko"));
    if (rename(path.c_str(), numbered.c_str()) != 0) return jail::Cannot("write " + numbered);
    return {};
  }

 private:
  const Entry& draft_;
  const Context& context_;
  std::map<std::string, std::string> files_;
  std::set<std::string> taken_;
  int number_ = 100;
};

// The path of the latest.
std::string ImageIn(const std::string& tree) {
  std::string latest;
  for (const std::string& name : NamesIn(tree + "/boot")) {
    if (name.starts_with("vmlinuz-") && strverscmp(name.c_str(), latest.c_str()) > 0) latest = name;
  }
  return latest.empty() ? "" : Concat(tree, "/boot/", latest);
}

Status TakeFrom(const std::string& tree, const Entry& draft, const Context& context) {
  const std::string image = ImageIn(tree);
  if (image.empty()) return Unusable(Concat(tree, " has no boot/vmlinuz-*; ", kRemedy));
  STOCKADE_TRY(const std::string bytes, ReadFile(image, kMaxFile));
  STOCKADE_CHECK(Expand(PayloadOf(bytes), draft.Path(kKernelFile), context));

  const std::string folder = "/lib/modules/" + image.substr(image.rfind("/vmlinuz-") + 9);
  Modules modules(Concat(tree, environment::Exists(tree + folder) ? "" : "/usr", folder), draft,
                  context);
  for (const std::string& name : PartsOf(kModules, ' ')) STOCKADE_CHECK(modules.Take(name));
  return {};
}

// The package that kPackage stands for today.
Result<std::string> CurrentPackage(const Context& context) {
  const Result<std::string> answer = RunTool({"apt-cache", "depends", kPackage}, kRemedy, context);
  if (environment::FindProgram("apt-cache").empty()) return answer.failure();
  for (const std::string& line : PartsOf(answer.ok() ? *answer : "", '\n')) {
    if (Trim(line).starts_with("Depends: linux-image-")) return std::string(Trim(line).substr(9));
  }
  return Unusable(Concat("apt does not know the package ", kPackage,
                         ". On Debian run `apt-get update`; elsewhere ", kRemedy));
}

Status TakeFromApt(const Entry& draft, const Context& context) {
  STOCKADE_TRY(const std::string package, CurrentPackage(context));
  const std::string tree = draft.Path("package");
  if (mkdir(tree.c_str(), 0700) != 0) return jail::Cannot("make " + tree);
  if (const auto done = RunTool({"apt-get", "download", "-qq", package}, kRemedy, context, tree);
      !done.ok()) {
    return Unusable(Concat(done.failure().message, ". Run `apt-get update`, or ", kRemedy));
  }
  for (const std::string& name : NamesIn(tree)) {
    STOCKADE_CHECK(RunTool({"dpkg-deb", "-x", name, "."}, kRemedy, context, tree));
  }
  STOCKADE_CHECK(TakeFrom(tree, draft, context));
  environment::RemoveTree(tree);
  return {};
}

}  // namespace

Result<Kernel> ObtainKernel(const Store& store, const std::string& init) {
  const Context& context = store.context();
  const std::string tree = environment::Variable("STOCKADE_KERNEL");
  if (!tree.empty() && !tree.starts_with('/'))
    return Unusable("STOCKADE_KERNEL is not an absolute path");
  Recipe recipe{.kind = "kernel",
                .about = tree.empty() ? kPackage : tree,
                .key = tree,
                .stamp = std::string(kModules)};
  recipe.make = [&](const Entry& draft) -> Status {
    STOCKADE_CHECK(tree.empty() ? TakeFromApt(draft, context) : TakeFrom(tree, draft, context));
    if (chmod(draft.Path(kKernelFile).c_str(), 0644) != 0) return jail::Cannot("write the kernel");
    return {};
  };
  if (tree.empty()) {
    recipe.proof = [&] { return CurrentPackage(context); };
  } else {
    recipe.stamp += ImageIn(tree) + StampOf(ImageIn(tree));
  }

  Kernel kernel;
  STOCKADE_TRY(kernel.image, store.Obtain(recipe));
  STOCKADE_TRY(kernel.initramfs,
               store.Obtain({.kind = "initramfs",
                             .about = recipe.about,
                             .key = Concat(tree, '\0', init),
                             .stamp = StampOf(kernel.image.Path(kKernelFile)) + StampOf(init),
                             .make = [&](const Entry& draft) {
                               return PackInitramfs(kernel.image, init, draft);
                             }}));
  return kernel;
}

}  // namespace stockade::vm
