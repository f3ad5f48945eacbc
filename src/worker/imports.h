// Every function that a guest can call: WASI, and the three of guests/common/abi.h.
#ifndef STOCKADE_WORKER_IMPORTS_H_
#define STOCKADE_WORKER_IMPORTS_H_

#include "base/result.h"

struct wasmtime_linker;

namespace stockade::worker {

Status DefineImports(wasmtime_linker* linker);

}  // namespace stockade::worker

#endif  // STOCKADE_WORKER_IMPORTS_H_
