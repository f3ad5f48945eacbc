// Sets up the interpreter, once, before the snapshot. The build shows it guests/javascript/runtime
// as /runtime, which no longer exists when code runs.
#include <stdio.h>
#include <stdlib.h>

#include "guests/common/abi.h"
#include "guests/javascript/engine/engine.h"
#include "guests/javascript/heap.h"
#include "guests/javascript/native.h"
#include "guests/javascript/platform.h"
#include "guests/javascript/run.h"

enum {
  // A collection writes to every object, and so copies the whole snapshot: put the first one off.
  kAllocationBeforeFirstCollection = 4 << 20,
  kMaxRuntimeFile = 1 << 16,
};

static JSValue CompileModule(JSContext* ctx, const char* name, const char* source, size_t size) {
  return JS_Eval(ctx, source, size, name, JS_EVAL_TYPE_MODULE | JS_EVAL_FLAG_COMPILE_ONLY);
}

// The context keeps its own reference to each module.
static JSModuleDef* ModuleOf(JSContext* ctx, JSValue compiled) {
  if (JS_IsException(compiled)) return NULL;
  JS_FreeValue(ctx, compiled);
  return JS_VALUE_GET_PTR(compiled);
}

static JSModuleDef* LoadRuntimeModule(JSContext* ctx, const char* path, void* unused) {
  char source[kMaxRuntimeFile];
  FILE* file = PlatformOpenRuntimeFile(path);
  const size_t size = file ? fread(source, 1, sizeof(source), file) : 0;
  if (file) fclose(file);
  if (size == 0 || size == sizeof(source)) {
    JS_ThrowReferenceError(ctx, "%s is missing, empty or too large", path);
    return NULL;
  }
  source[size] = '\0';
  return ModuleOf(ctx, CompileModule(ctx, path, source, size));
}

static char* ResolveUserModule(JSContext* ctx, const char* base, const char* name, void* unused) {
  JSValue arguments[] = {JS_NewString(ctx, name), JS_NewString(ctx, base)};
  JSValue resolved = RunCallHook("resolveModule", 2, arguments);
  const char* text = JS_IsException(resolved) ? NULL : JS_ToCString(ctx, resolved);
  char* copy = text ? js_strdup(ctx, text) : NULL;
  JS_FreeCString(ctx, text);
  JS_FreeValues(ctx, arguments[0], arguments[1], resolved);
  return copy;
}

static JSModuleDef* LoadUserModule(JSContext* ctx, const char* name, void* unused) {
  JSValue argument = JS_NewString(ctx, name);
  JSValue source = RunCallHook("moduleSource", 1, &argument);
  size_t size = 0;
  const char* text = JS_IsException(source) ? NULL : JS_ToCStringLen(ctx, &size, source);
  JSModuleDef* module = text ? ModuleOf(ctx, CompileModule(ctx, name, text, size)) : NULL;
  JS_FreeCString(ctx, text);
  JS_FreeValues(ctx, argument, source);
  return module;
}

static void FailBuild(JSContext* ctx, JSValueConst error) {
  fprintf(stderr, "%s\n", JS_ToCString(ctx, error));
  fprintf(stderr, "%s\n", JS_ToCString(ctx, JS_GetPropertyStr(ctx, error, "stack")));
  abort();
}

static void EvaluateRuntime(JSContext* ctx) {
  JSRuntime* runtime = JS_GetRuntime(ctx);
  JS_SetModuleLoaderFunc(runtime, NULL, LoadRuntimeModule, NULL);
  JSValue loaded = JS_LoadModule(ctx, "", "/runtime/main.js", JS_UNDEFINED);
  if (JS_IsException(loaded)) FailBuild(ctx, JS_GetException(ctx));
  for (JSContext* unused = NULL; JS_ExecutePendingJob(runtime, &unused) != 0;) continue;
  if (JS_PromiseState(ctx, loaded) != JS_PROMISE_FULFILLED) {
    FailBuild(ctx, JS_PromiseResult(ctx, loaded));
  }
  JS_FreeValue(ctx, loaded);
  JS_SetModuleLoaderFunc(runtime, ResolveUserModule, LoadUserModule, NULL);
}

void StockadeInit(void) {
  JSRuntime* runtime = HeapNewRuntime();
  JS_SetMaxStackSize(runtime, PlatformStackLimit());
  JSContext* ctx = JS_NewContext(runtime);

  // runtime/native.js takes this global away again.
  JSValue native = JS_NewObject(ctx);
  AddChannelNatives(ctx, native);
  AddEvaluationNatives(ctx, native);
  AddFileNatives(ctx, native);
  AddReflectionNatives(ctx, native);
  AddSystemNatives(ctx, native);
  RunInstall(ctx, native);
  JSValue global = JS_GetGlobalObject(ctx);
  JS_SetPropertyStr(ctx, global, "native", native);
  JS_FreeValue(ctx, global);
  EvaluateRuntime(ctx);

#ifdef __wasi__
  JS_RunGC(runtime);
  EnginePrepareSnapshot(ctx);
  HeapPrepareSnapshot();
#endif
  JSMemoryUsage usage;
  JS_ComputeMemoryUsage(runtime, &usage);
  JS_SetGCThreshold(runtime, usage.malloc_size + kAllocationBeforeFirstCollection);
}
