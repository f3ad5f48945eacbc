// The engine's memory, with a reserve that lets a run which has used it all report that, and lets
// the next run free some.
#ifndef STOCKADE_GUESTS_JAVASCRIPT_HEAP_H_
#define STOCKADE_GUESTS_JAVASCRIPT_HEAP_H_

#include <quickjs.h>
#include <stdbool.h>

JSRuntime* HeapNewRuntime(void);

// Uses up the gaps between blocks, so that what a run allocates lies together on new pages.
void HeapPrepareSnapshot(void);

// Whether an allocation has failed since HeapRecover.
bool HeapRanOut(void);

// Collects garbage and, if need be, spends some of the reserve, so that a small task can go ahead.
void HeapMakeRoom(JSRuntime* runtime);

// Refills the reserve if memory has become plentiful again.
void HeapRefill(void);

// Before a run: makes room if the last one ran out.
void HeapRecover(JSRuntime* runtime);

#endif  // STOCKADE_GUESTS_JAVASCRIPT_HEAP_H_
