#include "guests/javascript/heap.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>

enum { kBlockSize = 128 << 10, kBlocks = 8 };

static void* reserve[kBlocks];
static int reserved;
static bool ran_out;

static void SpendBlock(void) {
  if (reserved > 0) free(reserve[--reserved]);
}

static bool HasRoom(size_t size) {
  void* volatile probe = malloc(size);  // Volatile, or the compiler assumes success.
  const bool found = probe != NULL;
  free(probe);
  return found;
}

// The first failure leaves room for the error that the engine is about to throw. A request for one
// huge block needs no such help.
static void* Checked(void* block) {
  if (block == NULL && !ran_out) {
    ran_out = true;
    if (!HasRoom(kBlockSize / 2)) SpendBlock();
  }
  return block;
}

static void* Calloc(void* unused, size_t count, size_t size) {
  return Checked(calloc(count, size));
}
static void* Malloc(void* unused, size_t size) { return Checked(malloc(size)); }
static void* Realloc(void* unused, void* old, size_t size) { return Checked(realloc(old, size)); }
static void Free(void* unused, void* block) { free(block); }
static size_t UsableSize(const void* block) { return malloc_usable_size((void*)block); }

void HeapRefill(void) {
  if (ran_out) return;
  while (reserved < kBlocks && HasRoom(3 * kBlockSize)) reserve[reserved++] = malloc(kBlockSize);
}

JSRuntime* HeapNewRuntime(void) {
  static const JSMallocFunctions kFunctions = {Calloc, Malloc, Free, Realloc, UsableSize};
  HeapRefill();
  return JS_NewRuntime2(&kFunctions, NULL);
}

void HeapPrepareSnapshot(void) {
  // No gap is this large, so the block comes from the heap's end.
  void* volatile block = malloc(kBlockSize);
  const uintptr_t end = (uintptr_t)block;
  free(block);
  do {
    block = malloc(1);
  } while (block != NULL && (uintptr_t)block < end);
}

bool HeapRanOut(void) { return ran_out; }

void HeapMakeRoom(JSRuntime* runtime) {
  JS_RunGC(runtime);
  if (!HasRoom(kBlockSize / 2)) SpendBlock();
}

void HeapRecover(JSRuntime* runtime) {
  if (!ran_out) return;
  HeapMakeRoom(runtime);
  ran_out = false;
}
