// Starts a hypervisor where a guest that breaks out of its VM gains little: Firecracker under its
// jailer if the caller is root, and otherwise behind the process tier's wall. Either way it has no
// network, dies with us, and leaves no folder.
#ifndef STOCKADE_VM_ENCLOSURE_H_
#define STOCKADE_VM_ENCLOSURE_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "jail/cgroup.h"
#include "jail/spec.h"
#include "vm/confined.h"
#include "vm/hypervisor.h"

namespace stockade::vm {

// As the hypervisor sees them: where its files are, and where it can make sockets.
inline constexpr std::string_view kFileFolder = "/vm/";
inline constexpr std::string_view kSocketFolder = "/run/";

struct SharedFile {
  std::string name;
  std::string path;
  bool write = false;
};

struct Enclosure {
  const Hypervisor& hypervisor;
  std::vector<SharedFile> files;
  const jail::Spec& limits;  // The host's, for the hypervisor.
  jail::Cgroup& cgroup;
  std::string spare_folder;  // Any that holds neither the hypervisor nor its jailer.
};

struct Enclosed {
  FirstProcess process;
  Fd root;  // The hypervisor's.
};

// The program's arguments come without the hypervisor's own path.
Result<Enclosed> StartEnclosed(const Enclosure& enclosure, Program program);
Result<Enclosed> StartUnderJailer(const Enclosure& enclosure, Program program);

}  // namespace stockade::vm

#endif  // STOCKADE_VM_ENCLOSURE_H_
