// CPython's allocator. It keeps a reserve that the user's code cannot have, so that the runner can
// report a MemoryError, and compile the `del` that follows it.
#include <stdbool.h>
#include <stdlib.h>

#include "guests/python/shim/shim.h"

enum { kFullReserve = 4 << 20, kSmallestReserve = 64 << 10, kFirstRunRoom = 512 << 10 };

static struct {
  void* block;
  size_t size;
  bool locked;
} reserve;

static bool SpendReserve(void) {
  if (reserve.locked || reserve.block == NULL) return false;
  free(reserve.block);
  reserve.block = NULL;
  reserve.size = 0;
  return true;
}

// Takes at most half of what is left: with nothing, the user's code could not even free memory.
static void RefillReserve(void) {
  SpendReserve();
  for (size_t size = kFullReserve; size >= kSmallestReserve; size /= 2) {
    void* block = malloc(2 * size);
    if (block != NULL) {
      reserve.block = realloc(block, size);
      reserve.size = size;
      return;
    }
  }
}

// dlmalloc gives a block even for size 0, as CPython requires.
static void* Allocate(void* context, size_t size) {
  void* block = malloc(size);
  return block == NULL && SpendReserve() ? malloc(size) : block;
}

static void* AllocateZeroed(void* context, size_t count, size_t size) {
  void* block = calloc(count, size);
  return block == NULL && SpendReserve() ? calloc(count, size) : block;
}

static void* Resize(void* context, void* old, size_t size) {
  if (size == 0) size = 1;
  void* block = realloc(old, size);
  return block == NULL && SpendReserve() ? realloc(old, size) : block;
}

static void Release(void* context, void* block) { free(block); }

void InstallAllocator(void) {
  static const struct PyMemAllocatorEx kAllocator = {NULL, Allocate, AllocateZeroed, Resize,
                                                     Release};
  PyMem_SetAllocator(kDomainRaw, &kAllocator);
  PyMem_SetAllocator(kDomainMemory, &kAllocator);
  PyMem_SetAllocator(kDomainObject, &kAllocator);
}

// Each page that a sandbox writes to is copied. Filling the heap's scattered holes for good makes
// its first allocations lie side by side, in room that needs no memory.grow.
void PrepareHeapForSnapshot(void) {
  char* volatile room = malloc(kFirstRunRoom);
  reserve.block = malloc(kFullReserve);
  reserve.size = kFullReserve;
  if (room == NULL || reserve.block == NULL) abort();
  char* volatile filler = NULL;
  do {
    filler = malloc(1);
  } while (filler < (char*)reserve.block);
  free(room);
}

static PyObject* LockReserve(PyObject* module, PyObject* unused) {
  if (reserve.size != kFullReserve) RefillReserve();
  reserve.locked = true;
  return Py_GetConstant(kConstantNone);
}

static PyObject* UnlockReserve(PyObject* module, PyObject* unused) {
  reserve.locked = false;
  return Py_GetConstant(kConstantNone);
}

static PyObject* MakeImmortal(PyObject* module, PyObject* object) {
  _Py_SetImmortal(object);
  return Py_GetConstant(kConstantNone);
}

const struct PyMethodDef kMemoryMethods[] = {
    {"make_immortal", MakeImmortal, kMethodOneArgument, NULL},
    {"lock_reserve", LockReserve, kMethodNoArguments, NULL},
    {"unlock_reserve", UnlockReserve, kMethodNoArguments, NULL},
    {0},
};
