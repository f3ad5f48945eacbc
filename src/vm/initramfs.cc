#include "vm/initramfs.h"

#include <sys/stat.h>

#include <array>
#include <cstdio>

#include "base/text.h"
#include "environment/host.h"
#include "vm/tools.h"

namespace stockade::vm {
namespace {

constexpr size_t kMaxFile = size_t{1} << 30U;

// In cpio's "newc" format.
void Archive(std::string& archive, std::string_view name, mode_t mode, std::string_view bytes) {
  archive += "070701";
  const std::array<size_t, 13> fields = {
      0, mode, 0, 0, 1, 0, bytes.size(), 0, 0, 0, 0, name.size() + 1, 0};
  for (const size_t field : fields) {
    std::array<char, 17> digits{};
    (void)std::snprintf(digits.data(), digits.size(), "%08zX", field);
    archive += digits.data();
  }
  for (const std::string& part : {Concat(name, '\0'), std::string(bytes)}) {
    archive += part;
    archive.resize((archive.size() + 3) / 4 * 4);
  }
}

}  // namespace

Status PackInitramfs(const Entry& image, const std::string& init, const Entry& draft) {
  std::string archive;
  STOCKADE_TRY(const std::string program, ReadFile(init, kMaxFile));
  Archive(archive, "init", S_IFREG | 0755, program);
  Archive(archive, "modules", S_IFDIR | 0755, "");
  for (const std::string& name : environment::NamesIn(image.folder)) {
    if (!name.ends_with(".ko")) continue;
    STOCKADE_TRY(const std::string module, ReadFile(image.Path(name), kMaxFile));
    Archive(archive, "modules/" + name, S_IFREG | 0644, module);
  }
  Archive(archive, "TRAILER!!!", 0, "");
  STOCKADE_CHECK(CreateFile(draft.Path(kInitramfsFile), archive));
  return {};
}

}  // namespace stockade::vm
