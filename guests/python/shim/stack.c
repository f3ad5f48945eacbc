// Lets CPython see deep recursion coming. It watches only the stack in linear memory; running out
// of the engine's own stack is a trap.
#include <stddef.h>

#include "guests/python/shim/cpython.h"

extern char __stack_low;
extern char __stack_high;

// Room for the frames of code that does not check, such as libc's.
enum { kMargin = 64 << 10 };

REPLACES(pthread_getattr_np) int GetThreadAttributes(void* thread, void* attributes) { return 0; }

REPLACES(pthread_attr_getguardsize) int GetGuardSize(const void* attributes, size_t* size) {
  *size = kMargin;
  return 0;
}

REPLACES(pthread_attr_getstack) int GetStack(const void* attributes, void** low, size_t* size) {
  *low = &__stack_low;
  *size = (uintptr_t)&__stack_high - (uintptr_t)&__stack_low;
  return 0;
}

FROM_CPYTHON(_Py_Dealloc) void OriginalDeallocate(PyObject* object);

// CPython defers freeing a deeply nested object once the stack runs low. That recursion uses none
// of the stack that it watches, unless we add a frame.
REPLACES(_Py_Dealloc) void Deallocate(PyObject* object) {
  char frame[128];
  OriginalDeallocate(object);
  __asm__ volatile("" : : "r"(frame));
}
