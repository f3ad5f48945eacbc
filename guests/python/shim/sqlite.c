// This build of SQLite seeds its generator with zeros, so all sandboxes would share its numbers.
#include <stdlib.h>
#include <wasi/api.h>

#include "guests/python/shim/shim.h"

REPLACES(unixRandomness) int SeedSqlite(void* file_system, int size, uint8_t* seed) {
  if (__wasi_random_get(seed, size) != 0) abort();
  return size;
}

PRIVATE(void, sqlite3_randomness, int size, void* bytes);

// Asking for no bytes makes it take a new seed when it next needs one.
static PyObject* ReseedSqlite(PyObject* module, PyObject* unused) {
  sqlite3_randomness(0, NULL);
  return Py_GetConstant(kConstantNone);
}

const struct PyMethodDef kSqliteMethods[] = {
    {"reseed_sqlite", ReseedSqlite, kMethodNoArguments, NULL},
    {0},
};
