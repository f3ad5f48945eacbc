// Writes a read-only disk in the plainest form of EROFS: no compression, and whole blocks, which a
// host's file system may share with the originals. mkfs.erofs cannot join trees or leave files out
// by their rights.
#ifndef STOCKADE_VM_EROFS_H_
#define STOCKADE_VM_EROFS_H_

#include "base/result.h"
#include "vm/tree.h"

namespace stockade::vm {

// `file` is empty, and its first kibibyte is left alone. It fails once `stop` is readable.
Status WriteErofs(int file, const Node& root, int stop);

}  // namespace stockade::vm

#endif  // STOCKADE_VM_EROFS_H_
