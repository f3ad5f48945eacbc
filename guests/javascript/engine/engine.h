// What the guest needs from QuickJS beyond its public interface.
#ifndef STOCKADE_GUESTS_JAVASCRIPT_ENGINE_ENGINE_H_
#define STOCKADE_GUESTS_JAVASCRIPT_ENGINE_ENGINE_H_

#include <quickjs.h>
#include <stdbool.h>
#include <stdint.h>

// Globals that the runtime defines for scripts' `import` and `import.meta`. No identifier can name
// them, so no declaration can hide them.
#define STOCKADE_IMPORT_GLOBAL "<import>"
#define STOCKADE_IMPORT_META_GLOBAL "<import.meta>"

// Arranges that a short run writes to few of the snapshot's pages, each of which costs a copy.
void EnginePrepareSnapshot(JSContext* ctx);

// Gives Math.random a new seed.
void EngineReseed(JSContext* ctx);

// The interpreter asks its interrupt handler when this count falls below 1.
int* EngineInterruptCounter(JSContext* ctx);

// Discards the promise jobs that are waiting.
void EngineDropJobs(JSContext* ctx);

bool EngineIsRejectionHandled(JSValueConst promise);

// Removes a top-level `let`, `const` or `class`, which would hide a global property of that name.
void EngineForgetLexical(JSContext* ctx, JSAtom name);

// Removes the top-level names whose declarations a run did not reach. One that hides a global
// property counts as such if the run has `failed` and the two still have the same value.
void EngineForgetUnreached(JSContext* ctx, bool failed);

// The ES modules that have thrown, or have not run to their end, load anew when next imported.
void EngineForgetUnfinishedModules(JSContext* ctx);

// The top-level `let`, `const` and `class` variables, each as [name, value, is constant].
JSValue EngineLexicals(JSContext* ctx);

// [file, line, is strict, uses `super`, the variables it captures as [name, value]], or undefined
// for anything but a function that was written in JavaScript.
JSValue EngineFunctionFacts(JSContext* ctx, JSValueConst function);

// The names of an object's private fields. Private methods show as "<brand>".
JSValue EnginePrivateNames(JSContext* ctx, JSValueConst object);

// Whether this is an array or typed array with ordinary elements, no holes and nothing else.
bool EngineHasOnlyElements(JSValueConst value);

// The engine calls this for local time: seconds east of UTC at a moment. See timezone.c.
int32_t LocalUtcOffset(int64_t unix_seconds);

#endif  // STOCKADE_GUESTS_JAVASCRIPT_ENGINE_ENGINE_H_
