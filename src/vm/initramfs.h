#ifndef STOCKADE_VM_INITRAMFS_H_
#define STOCKADE_VM_INITRAMFS_H_

#include <string>
#include <string_view>

#include "base/result.h"
#include "vm/store.h"

namespace stockade::vm {

inline constexpr std::string_view kInitramfsFile = "initramfs";

// Writes that file into `draft`, with the program `init` and the modules that lie in `image`.
Status PackInitramfs(const Entry& image, const std::string& init, const Entry& draft);

}  // namespace stockade::vm

#endif  // STOCKADE_VM_INITRAMFS_H_
