// The VM's kernel and its initramfs, from Debian's package or from the folder in STOCKADE_KERNEL.
#ifndef STOCKADE_VM_KERNEL_H_
#define STOCKADE_VM_KERNEL_H_

#include <string>
#include <string_view>

#include "base/result.h"
#include "vm/initramfs.h"
#include "vm/store.h"

namespace stockade::vm {

inline constexpr std::string_view kKernelFile = "vmlinux";

struct Kernel {
  Entry image;
  Entry initramfs;
};

// `init` is the path of stockade-init.
Result<Kernel> ObtainKernel(const Store& store, const std::string& init);

}  // namespace stockade::vm

#endif  // STOCKADE_VM_KERNEL_H_
