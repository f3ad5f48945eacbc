// What the shim's files offer each other.
#ifndef STOCKADE_GUESTS_PYTHON_SHIM_SHIM_H_
#define STOCKADE_GUESTS_PYTHON_SHIM_SHIM_H_

#include "guests/python/shim/cpython.h"

// Together these are the module that stockade_runner/wasm/native.pyi describes.
extern const struct PyMethodDef kChannelMethods[];
extern const struct PyMethodDef kMemoryMethods[];
extern const struct PyMethodDef kSqliteMethods[];
extern const struct PyMethodDef kTimeZoneMethods[];

// Call before CPython allocates anything.
void InstallAllocator(void);

// Call last before the snapshot.
void PrepareHeapForSnapshot(void);

// Learns how CPython marks an interrupt. Its static data must lie between the two addresses.
void FindInterruptWords(uintptr_t begin, uintptr_t end);

void ClearInterrupt(void);

#endif  // STOCKADE_GUESTS_PYTHON_SHIM_SHIM_H_
