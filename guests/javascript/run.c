#include "guests/javascript/run.h"

#include <string.h>
#include <time.h>

#include "guests/common/abi.h"
#include "guests/javascript/channel.h"
#include "guests/javascript/engine/engine.h"
#include "guests/javascript/heap.h"
#include "guests/javascript/native.h"

// Together, because each page that a run writes is copied.
static struct {
  JSContext* ctx;
  JSValue native;
  // Promises that were rejected with no handler, some of which have one by now.
  JSValue* rejections;
  size_t rejection_count, rejection_capacity;
  double origin_ms;

  volatile uint32_t interrupted;  // Set by the worker.
  bool exiting;
  bool uninterruptible;  // While the runtime applies Setup, or reports a failed run.
  bool needs_loop;       // The runtime holds something that it must see to before the run ends.
  bool done;
} run;

static double NowMs(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static bool MustStop(void) { return (run.interrupted || run.exiting) && !run.uninterruptible; }

// Some of the engine's functions swallow even an uncatchable error, so it is thrown again at every
// call and loop until the run ends.
static int OnInterruptCheck(JSContext* ctx, void* unused) {
  HeapRefill();
  if (MustStop()) *EngineInterruptCounter(ctx) = 1;
  return MustStop();
}

static JSValue ThrowUncatchable(JSContext* ctx) {
  JS_ThrowInternalError(ctx, "interrupted");
  JSValue error = JS_GetException(ctx);
  JS_SetUncatchableError(ctx, error);
  *EngineInterruptCounter(ctx) = 1;
  return JS_Throw(ctx, error);
}

JSValue RunThrowInterrupt(JSContext* ctx) {
  run.interrupted = 1;
  return ThrowUncatchable(ctx);
}

void RunNoteDone(void) { run.done = true; }

static void ForgetHandledRejections(void) {
  size_t kept = 0;
  for (size_t i = 0; i < run.rejection_count; i++) {
    if (EngineIsRejectionHandled(run.rejections[i])) {
      JS_FreeValue(run.ctx, run.rejections[i]);
    } else {
      run.rejections[kept++] = run.rejections[i];
    }
  }
  run.rejection_count = kept;
}

static void OnRejection(JSContext* ctx, JSValueConst promise, JSValueConst reason, bool handled,
                        void* unused) {
  if (handled) return;
  if (run.rejection_count == run.rejection_capacity) {
    ForgetHandledRejections();
    const size_t capacity = 2 * run.rejection_count + 16;
    JSValue* grown = js_realloc_rt(JS_GetRuntime(ctx), run.rejections, capacity * sizeof(JSValue));
    if (grown == NULL) return;
    run.rejections = grown;
    run.rejection_capacity = capacity;
  }
  run.rejections[run.rejection_count++] = JS_DupValue(ctx, promise);
}

static bool RunJobs(void) {
  JSContext* unused = NULL;
  int ran = 0;
  do {
    ran = JS_ExecutePendingJob(JS_GetRuntime(run.ctx), &unused);
  } while (ran > 0 && !MustStop());
  if (ran >= 0 && MustStop()) ThrowUncatchable(run.ctx);
  return ran >= 0 && !MustStop();
}

// runJobs(): runs promise jobs until none is left.
NATIVE(NativeRunJobs) { return RunJobs() ? JS_UNDEFINED : JS_EXCEPTION; }

// takeRejections(): the promises that were rejected and have no handler, or undefined.
NATIVE(TakeRejections) {
  ForgetHandledRejections();
  const size_t count = run.rejection_count;
  run.rejection_count = 0;
  return count == 0 ? JS_UNDEFINED : JS_NewArrayFrom(ctx, count, run.rejections);
}

// needLoop(): this run must end through the runtime, not by the short cut below.
NATIVE(NeedLoop) {
  run.needs_loop = true;
  return JS_UNDEFINED;
}

// exit(): stops the user's code.
NATIVE(Exit) {
  run.exiting = true;
  return ThrowUncatchable(ctx);
}

// now(): milliseconds since this sandbox's first run.
NATIVE(Now) { return JS_NewFloat64(ctx, NowMs() - run.origin_ms); }

// ranOutOfMemory(): whether an allocation has failed in this run.
NATIVE(RanOutOfMemory) { return JS_NewBool(ctx, HeapRanOut()); }

void RunInstall(JSContext* ctx, JSValueConst native) {
  static const JSCFunctionListEntry kFunctions[] = {
      JS_CFUNC_DEF("runJobs", 0, NativeRunJobs),
      JS_CFUNC_DEF("takeRejections", 0, TakeRejections),
      JS_CFUNC_DEF("needLoop", 0, NeedLoop),
      JS_CFUNC_DEF("exit", 0, Exit),
      JS_CFUNC_DEF("now", 0, Now),
      JS_CFUNC_DEF("ranOutOfMemory", 0, RanOutOfMemory),
  };
  ADD_NATIVES(ctx, native, kFunctions);
  run.ctx = ctx;
  run.native = JS_DupValue(ctx, native);
  JS_SetInterruptHandler(JS_GetRuntime(ctx), OnInterruptCheck, NULL);
  JS_SetHostPromiseRejectionTracker(JS_GetRuntime(ctx), OnRejection, NULL);
}

JSValue RunCallHook(const char* name, int argc, JSValueConst* argv) {
  for (int i = 0; i < argc; i++) {
    if (JS_IsException(argv[i])) return JS_EXCEPTION;
  }
  JSValue hooks = JS_GetPropertyStr(run.ctx, run.native, "hooks");
  JSValue hook = JS_GetPropertyStr(run.ctx, hooks, name);
  JSValue result = JS_Call(run.ctx, hook, JS_UNDEFINED, argc, argv);
  JS_FreeValues(run.ctx, hook, hooks);
  return result;
}

// Consumes the arguments. False means that an exception is pending, here and below.
static bool Hook(const char* name, JSValue first, JSValue second) {
  JSValue result = RunCallHook(name, 2, (JSValueConst[]){first, second});
  JS_FreeValues(run.ctx, first, second, result);
  return !JS_IsException(result);
}

static void SendAsJson(JSValueConst value) {
  JSValue json = JS_JSONStringify(run.ctx, value, JS_UNDEFINED, JS_UNDEFINED);
  size_t size = 0;
  const char* text = JS_IsException(json) ? NULL : JS_ToCStringLen(run.ctx, &size, json);
  if (text == NULL) JS_FreeValue(run.ctx, JS_GetException(run.ctx));
  // That escape may stand for a lone surrogate, which needs a tag.
  if (text != NULL && strstr(text, "\\ud") == NULL) {
    run.done = StockadeSend(kStockadeDone, 0, "", 0, text, size) == 0;
  }
  JS_FreeCString(run.ctx, text);
  JS_FreeValue(run.ctx, json);
}

// Sends Done for the commonest small results. That spares a short run from touching the runtime.
static bool SendPlainValue(JSValueConst script) {
  if (run.needs_loop || run.rejection_count > 0 ||
      JS_PromiseState(run.ctx, script) != JS_PROMISE_FULFILLED) {
    return false;
  }
  JSValue completion = JS_PromiseResult(run.ctx, script);
  JSValue value = JS_GetPropertyStr(run.ctx, completion, "value");
  if (JS_IsUndefined(value)) {
    run.done = StockadeSend(kStockadeDone, 0, "", 0, "", 0) == 0;
  } else if (JS_VALUE_GET_TAG(value) == JS_TAG_INT || JS_IsBool(value) || JS_IsString(value)) {
    SendAsJson(value);
  }
  JS_FreeValues(run.ctx, value, completion);
  return run.done;
}

static bool Execute(const struct Message* message) {
  if (message->envelope.head_size > 0 &&
      !Hook("defineInputs", JS_NewString(run.ctx, message->head), JS_UNDEFINED)) {
    return false;
  }
  JSValue script = JS_Eval(run.ctx, message->body, message->envelope.body_size, "<code>",
                           JS_EVAL_TYPE_GLOBAL | JS_EVAL_FLAG_ASYNC);
  if (JS_IsException(script)) return false;
  const bool finished = (!JS_IsJobPending(JS_GetRuntime(run.ctx)) && SendPlainValue(script)) ||
                        Hook("finish", JS_DupValue(run.ctx, script), JS_UNDEFINED);
  JS_FreeValue(run.ctx, script);
  return finished;
}

static bool Dispatch(const struct Message* message) {
  if (message->kind == kStockadeRun) return Execute(message);
  if (message->kind != kStockadePack && message->kind != kStockadeUnpack) return false;
  return Hook(message->kind == kStockadePack ? "pack" : "unpack",
              JS_NewString(run.ctx, message->head), JS_UNDEFINED);
}

static bool Serve(void) {
  struct Message message = ChannelReceive(run.ctx, -1);
  bool ready = true;
  if (message.kind == kStockadeSetup) {
    // The sandbox gets only this one Setup, so an interrupt must not cut it short.
    run.uninterruptible = true;
    ready = message.head != NULL &&
            Hook("setUp", JS_NewString(run.ctx, message.head), JS_NewString(run.ctx, message.body));
    run.uninterruptible = false;
    js_free(run.ctx, message.head);
    message = ChannelReceive(run.ctx, -1);
  }
  if (message.kind == kStockadeInterrupted) RunThrowInterrupt(run.ctx);
  const bool served = ready && message.head && Dispatch(&message);
  js_free(run.ctx, message.head);
  if (!served && !JS_HasException(run.ctx)) JS_ThrowOutOfMemory(run.ctx);
  return served;
}

// Leaves nothing of a failed run to happen in the next one.
static void Abandon(void) {
  run.uninterruptible = true;
  JSValue error = JS_GetException(run.ctx);
  EngineDropJobs(run.ctx);
  while (run.rejection_count > 0) JS_FreeValue(run.ctx, run.rejections[--run.rejection_count]);
  if (HeapRanOut()) HeapMakeRoom(JS_GetRuntime(run.ctx));
  if (!Hook("abandon", error, JS_NewBool(run.ctx, run.interrupted))) {
    JS_FreeValue(run.ctx, JS_GetException(run.ctx));
  }
}

static void SendLastResort(void) {
  const char* head =
      HeapRanOut()
          ? "{\"error\":{\"type\":\"InternalError\",\"message\":\"out of memory\"},"
            "\"cause\":\"memory\"}"
          : "{\"error\":{\"type\":\"InternalError\",\"message\":\"the run failed, and so did "
            "describing that, as when code has replaced built-in methods: reset the sandbox\"}}";
  StockadeSend(kStockadeDone, 0, head, strlen(head), "", 0);
}

void StockadeRun(void) {
  run.interrupted = 0;
  run.exiting = run.uninterruptible = run.needs_loop = run.done = false;
  *EngineInterruptCounter(run.ctx) = 1;
  if (run.origin_ms == 0) run.origin_ms = NowMs();
  // For every run, so that no copy of this memory repeats another's numbers.
  EngineReseed(run.ctx);
  HeapRecover(JS_GetRuntime(run.ctx));
  const bool failed = !Serve();
  if (failed) Abandon();
  // Also after an import whose failure was caught.
  if (failed || run.needs_loop) EngineForgetUnfinishedModules(run.ctx);
  EngineForgetUnreached(run.ctx, failed);
  if (!run.done) SendLastResort();
}

#ifdef __wasi__

// The second word is the engine's countdown to its next check: the sign bit makes that happen now,
// even in a loop whose few steps are all slow.
const uint32_t* StockadeInterruptWords(void) {
  static uint32_t words[5];
  words[0] = (uintptr_t)&run.interrupted;
  words[1] = 1;
  words[2] = (uintptr_t)EngineInterruptCounter(run.ctx);
  words[3] = 1U << 31;
  return words;
}

#else

void RunInterrupt(void) {
  run.interrupted = 1;
  *EngineInterruptCounter(run.ctx) = 0;
}

bool RunIsInterrupted(void) { return run.interrupted; }

#endif
