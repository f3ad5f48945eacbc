// Both guests' `malloc`: dlmalloc, set up for linear memory. Zig's own never joins free blocks, so
// it needs about twice the memory. libc's definitions are weak, and give way to these.
#include <errno.h>
#include <stddef.h>
#include <stdint.h>

enum { kPageSize = 65536 };

// Grows memory by whole pages, as dlmalloc asks. Growth fails at the sandbox's memory limit.
static void* GrowMemory(intptr_t bytes) {
  const size_t old_pages =
      bytes < 0 ? SIZE_MAX
                : __builtin_wasm_memory_grow(0, ((size_t)bytes + kPageSize - 1) / kPageSize);
  return (void*)(old_pages == SIZE_MAX ? SIZE_MAX : old_pages * kPageSize);
}

#define MORECORE GrowMemory
#define MORECORE_CANNOT_TRIM
#define HAVE_MMAP 0
#define LACKS_SYS_MMAN_H
#define LACKS_TIME_H
#define NO_MALLINFO 1
#define NO_MALLOC_STATS 1
#define MALLOC_ALIGNMENT ((size_t)16)
#define malloc_getpagesize ((size_t)kPageSize)
#define ABORT __builtin_trap()

#include <dlmalloc.c>

void* aligned_alloc(size_t alignment, size_t size) { return memalign(alignment, size); }

void* reallocarray(void* block, size_t count, size_t size) {
  size_t total = 0;
  if (__builtin_mul_overflow(count, size, &total)) {
    errno = ENOMEM;
    return NULL;
  }
  return realloc(block, total);
}
