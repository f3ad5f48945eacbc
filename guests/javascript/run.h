// One run, from its messages to its Done. runtime/run.js is the other half.
#ifndef STOCKADE_GUESTS_JAVASCRIPT_RUN_H_
#define STOCKADE_GUESTS_JAVASCRIPT_RUN_H_

#include <quickjs.h>

// Takes over the context's interrupts and rejections, and adds the run's functions to `native`.
// The runtime must then put its hooks in `native.hooks`.
void RunInstall(JSContext* ctx, JSValueConst native);

// Calls one of those hooks.
JSValue RunCallHook(const char* name, int argc, JSValueConst* argv);

// Unwinds the user's code past every `catch` and `finally`.
JSValue RunThrowInterrupt(JSContext* ctx);

void RunNoteDone(void);

// For stockade-js, whose signal handler interrupts a run.
void RunInterrupt(void);
bool RunIsInterrupted(void);

#endif  // STOCKADE_GUESTS_JAVASCRIPT_RUN_H_
