// The engine's memory, with a reserve that lets a run which has used it all report that, and lets
// the next run free some.
#ifndef STOCKADE_GUESTS_JAVASCRIPT_HEAP_H_
#define STOCKADE_GUESTS_JAVASCRIPT_HEAP_H_

#include <quickjs.h>
#include <stdbool.h>

JSRuntime* HeapNewRuntime(void);

// Whether an allocation has failed since HeapRecover.
bool HeapRanOut(void);

// Collects garbage and, if need be, spends some of the reserve, so that a small task can go ahead.
void HeapMakeRoom(JSRuntime* runtime);

// Refills the reserve if memory has become plentiful again.
void HeapRefill(void);

// Before a run: makes room if the last one ran out.
void HeapRecover(JSRuntime* runtime);

#endif  // STOCKADE_GUESTS_JAVASCRIPT_HEAP_H_
