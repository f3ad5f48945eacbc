// This build of SQLite seeds its generator with zeros, so all sandboxes would share its numbers.
#include <stdlib.h>
#include <wasi/api.h>

#include "guests/python/shim/cpython.h"

REPLACES(unixRandomness) int SeedSqlite(void* file_system, int size, uint8_t* seed) {
  if (__wasi_random_get(seed, size) != 0) abort();
  return size;
}
