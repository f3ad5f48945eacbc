// Keeps CPython from closing the descriptors that later runs need, and from probing for files.
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "guests/python/shim/cpython.h"

enum { kRootDescriptor = 3 };

// `open(0).read()` is a common way to read standard input, and closes it afterwards.
REPLACES(close) int CloseUnlessShared(int descriptor) {
  return descriptor >= 0 && descriptor <= kRootDescriptor ? 0 : close(descriptor);
}

// For a syntax error, CPython tries to open even a name such as "<run 1>". Outside /workspace that
// would be logged as a denial.
REPLACES(fopen) FILE* OpenUnlessPlaceholder(const char* path, const char* mode) {
  if (path[0] != '<') return fopen(path, mode);
  errno = ENOENT;
  return NULL;
}
