// Two layers of an image, and then the folder that they make, read as an image's layout.
#include <filesystem>

#include "fuzz/fuzzing.h"
#include "image/layout.h"
#include "image/unpacker.h"

namespace stockade {
namespace {

namespace fs = std::filesystem;

void Unpack(std::string_view input, const fs::path& root) {
  int steps = 0;
  // A few bytes can stand for a sparse or packed file of many gigabytes.
  const auto proceed = [&steps]() -> Status {
    return ++steps < 200 ? Status() : Failure{ErrorCode::kInvalid, "enough"};
  };
  image::Unpacker unpacker = Must(image::Unpacker::Make(root, proceed));
  for (const std::string_view layer : PartsOf<2>(input)) {
    if (!layer.empty() && !unpacker.AddLayer(FileWith(layer).get()).ok()) return;
  }
  if (image::IsLayout(unpacker.root())) (void)image::ReadManifest(unpacker.root());
}

}  // namespace

void Try(std::string_view input) {
  const fs::path folder = fs::temp_directory_path() / ("stockade-fuzz-" + std::to_string(getpid()));
  fs::create_directories(folder / "beside");
  Unpack(input, folder / "root");
  Require(fs::is_empty(folder / "beside") && std::distance(fs::directory_iterator(folder), {}) == 2,
          "nothing is written beside the root");
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    const fs::file_status status = entry.symlink_status();
    Require(is_symlink(status) || is_directory(status) || is_regular_file(status),
            "there are only links, folders and files");
    Require((status.permissions() & (fs::perms::set_uid | fs::perms::set_gid)) == fs::perms::none,
            "nothing is set-id");
  }
  fs::remove_all(folder);
}

}  // namespace stockade
