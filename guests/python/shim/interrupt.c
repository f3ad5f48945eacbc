// Tells the worker which bits to set to deliver SIGINT without calling into the guest.
#include <stdlib.h>
#include <string.h>

#include "guests/common/abi.h"
#include "guests/python/shim/shim.h"

// SIGINT's own flag, the flag for any signal, and a bit in the evaluation loop's breaker.
enum { kWordCount = 3 };

static struct {
  uint32_t* address;
  uint32_t bits;
} words[kWordCount + 1];

const uint32_t* StockadeInterruptWords(void) { return (const uint32_t*)words; }

// Comparing memory spares us any knowledge of CPython's private structures.
void FindInterruptWords(uintptr_t begin, uintptr_t end) {
  uint32_t* const data = (uint32_t*)begin;
  uint32_t* const before = malloc(end - begin);
  if (before == NULL) abort();
  memcpy(before, data, end - begin);
  PyErr_SetInterrupt();
  int found = 0;
  for (size_t i = 0; i < (end - begin) / sizeof *data; ++i) {
    if (data[i] == before[i]) continue;
    if (found == kWordCount || (before[i] & ~data[i]) != 0) abort();
    words[found].address = &data[i];
    words[found++].bits = data[i] & ~before[i];
  }
  if (found != kWordCount) abort();
  free(before);
  ClearInterrupt();
}

void ClearInterrupt(void) {
  for (int i = 0; i < kWordCount; ++i) {
    // A needless write would copy the page.
    if ((*words[i].address & words[i].bits) != 0) *words[i].address &= ~words[i].bits;
  }
}
