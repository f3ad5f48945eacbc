// What differs between the WebAssembly guest and stockade-js, the same guest as a Linux program.
#ifndef STOCKADE_GUESTS_JAVASCRIPT_PLATFORM_H_
#define STOCKADE_GUESTS_JAVASCRIPT_PLATFORM_H_

#include <stdio.h>

#ifdef __wasi__

#define STOCKADE_ARCHITECTURE "wasm32"

static inline FILE* PlatformOpenRuntimeFile(const char* path) { return fopen(path, "r"); }
static inline int PlatformWasiError(int error) { return error; }
// Of the 4 MiB that the linker reserves. The engine must notice deep recursion before Wasmtime.
static inline size_t PlatformStackLimit(void) { return 3 << 20; }

#else

#ifdef __aarch64__
#define STOCKADE_ARCHITECTURE "arm64"
#else
#define STOCKADE_ARCHITECTURE "x64"
#endif

// Opens a file under /runtime, or returns null.
FILE* PlatformOpenRuntimeFile(const char* path);

// WASI's number for an errno, by which runtime/files.js knows it.
int PlatformWasiError(int error);

// How much of the stack the engine may use.
size_t PlatformStackLimit(void);

#endif

#endif  // STOCKADE_GUESTS_JAVASCRIPT_PLATFORM_H_
