// Text, randomness, time zones, and the facts about values that the language keeps to itself.
#include <math.h>
#include <unistd.h>

#include "guests/javascript/engine/engine.h"
#include "guests/javascript/native.h"
#include "guests/javascript/platform.h"
#include "guests/javascript/timezone.h"

// toUtf8(text): a Uint8Array. A lone surrogate takes three bytes, like its neighbours in Unicode.
NATIVE(ToUtf8) {
  size_t size = 0;
  const char* text = JS_ToCStringLen(ctx, &size, argv[0]);
  if (text == NULL) return JS_EXCEPTION;
  JSValue bytes = JS_NewUint8ArrayCopy(ctx, (const uint8_t*)text, size);
  JS_FreeCString(ctx, text);
  return bytes;
}

// fromUtf8(bytes): the reverse. Other invalid bytes become U+FFFD.
NATIVE(FromUtf8) {
  size_t size = 0;
  const uint8_t* bytes = JS_GetUint8Array(ctx, &size, argv[0]);
  return bytes ? JS_NewStringLen(ctx, (const char*)bytes, size) : JS_EXCEPTION;
}

// fillRandom(bytes)
NATIVE(FillRandom) {
  size_t size = 0;
  uint8_t* bytes = JS_GetUint8Array(ctx, &size, argv[0]);
  if (bytes == NULL) return JS_EXCEPTION;
  const size_t kMost = 256;  // What getentropy gives at a time.
  for (size_t done = 0; done < size; done += kMost) {
    if (getentropy(bytes + done, size - done < kMost ? size - done : kMost) != 0) {
      return JS_ThrowPlainError(ctx, "no random numbers");
    }
  }
  return JS_UNDEFINED;
}

static const struct Zone* ZoneNamed(JSContext* ctx, JSValueConst value) {
  const char* name = JS_ToCString(ctx, value);
  if (name == NULL) return NULL;
  const struct Zone* zone = ZoneFind(name);
  if (zone == NULL) JS_ThrowRangeError(ctx, "Invalid time zone specified: %s", name);
  JS_FreeCString(ctx, name);
  return zone;
}

// setLocalZone(name)
NATIVE(SetLocalZone) {
  const struct Zone* zone = ZoneNamed(ctx, argv[0]);
  if (zone == NULL) return JS_EXCEPTION;
  ZoneSetLocal(zone);
  return JS_UNDEFINED;
}

// zoneAt(name, unixMs): [seconds east of UTC, abbreviation]
NATIVE(GetZoneAt) {
  double milliseconds = 0;
  const struct Zone* zone = ZoneNamed(ctx, argv[0]);
  if (zone == NULL || JS_ToFloat64(ctx, &milliseconds, argv[1])) return JS_EXCEPTION;
  const struct ZoneTime time = ZoneAt(zone, (int64_t)floor(milliseconds / 1000));
  const JSValue parts[] = {JS_NewInt32(ctx, time.offset), JS_NewString(ctx, time.abbreviation)};
  return JS_IsException(parts[1]) ? JS_EXCEPTION : JS_NewArrayFrom(ctx, 2, parts);
}

// classOf(value): the engine's name for an object's class, such as "Map", which no code can fake.
NATIVE(ClassOf) {
  if (!JS_IsObject(argv[0])) return JS_UNDEFINED;
  const JSAtom name = JS_GetClassName(JS_GetRuntime(ctx), JS_GetClassID(argv[0]));
  JSValue text = JS_AtomToString(ctx, name);
  JS_FreeAtom(ctx, name);
  return text;
}

// isProxy(value): classOf calls one an "Object".
NATIVE(IsProxy) { return JS_NewBool(ctx, JS_IsProxy(argv[0])); }

// promiseState(promise): "pending", "fulfilled" or "rejected".
NATIVE(PromiseState) {
  const JSPromiseStateEnum state = JS_PromiseState(ctx, argv[0]);
  if (state == JS_PROMISE_FULFILLED) return JS_NewString(ctx, "fulfilled");
  return JS_NewString(ctx, state == JS_PROMISE_REJECTED ? "rejected" : "pending");
}

// promiseResult(promise): its value or its reason.
NATIVE(PromiseResult) { return JS_PromiseResult(ctx, argv[0]); }

// defineGlobal(name, value): replaces any variable of that name.
NATIVE(DefineGlobal) {
  const JSAtom name = JS_ValueToAtom(ctx, argv[0]);
  if (name == JS_ATOM_NULL) return JS_EXCEPTION;
  EngineForgetLexical(ctx, name);
  JSValue global = JS_GetGlobalObject(ctx);
  // A `var` or function cannot be redefined, only assigned.
  int result = JS_DefinePropertyValue(ctx, global, name, JS_DupValue(ctx, argv[1]), JS_PROP_C_W_E);
  if (result == 0) result = JS_SetProperty(ctx, global, name, JS_DupValue(ctx, argv[1]));
  JS_FreeValue(ctx, global);
  JS_FreeAtom(ctx, name);
  return result < 0 ? JS_EXCEPTION : JS_UNDEFINED;
}

// evaluate(source, fileName): the value of a standard script.
NATIVE(Evaluate) {
  size_t size = 0;
  const char* source = JS_ToCStringLen(ctx, &size, argv[0]);
  const char* file = source ? JS_ToCString(ctx, argv[1]) : NULL;
  JSValue value = file ? JS_Eval(ctx, source, size, file, JS_EVAL_TYPE_GLOBAL) : JS_EXCEPTION;
  JS_FreeCString(ctx, source);
  JS_FreeCString(ctx, file);
  return value;
}

// heapSize(): the bytes that the engine has allocated.
NATIVE(HeapSize) {
  JSMemoryUsage usage;
  JS_ComputeMemoryUsage(JS_GetRuntime(ctx), &usage);
  return JS_NewInt64(ctx, usage.malloc_size);
}

// lexicals(), functionFacts(value), privateNames(object), hasOnlyElements(value): see engine.h.
NATIVE(Lexicals) { return EngineLexicals(ctx); }
NATIVE(FunctionFacts) { return EngineFunctionFacts(ctx, argv[0]); }
NATIVE(PrivateNames) { return EnginePrivateNames(ctx, argv[0]); }
NATIVE(HasOnlyElements) { return JS_NewBool(ctx, EngineHasOnlyElements(argv[0])); }

void AddSystemNatives(JSContext* ctx, JSValueConst native) {
  static const JSCFunctionListEntry kFunctions[] = {
      JS_CFUNC_DEF("toUtf8", 1, ToUtf8),
      JS_CFUNC_DEF("fromUtf8", 1, FromUtf8),
      JS_CFUNC_DEF("fillRandom", 1, FillRandom),
      JS_CFUNC_DEF("setLocalZone", 1, SetLocalZone),
      JS_CFUNC_DEF("zoneAt", 2, GetZoneAt),
      JS_CFUNC_DEF("classOf", 1, ClassOf),
      JS_CFUNC_DEF("isProxy", 1, IsProxy),
      JS_CFUNC_DEF("promiseState", 1, PromiseState),
      JS_CFUNC_DEF("promiseResult", 1, PromiseResult),
      JS_CFUNC_DEF("defineGlobal", 2, DefineGlobal),
      JS_CFUNC_DEF("evaluate", 2, Evaluate),
      JS_CFUNC_DEF("heapSize", 0, HeapSize),
      JS_CFUNC_DEF("lexicals", 0, Lexicals),
      JS_CFUNC_DEF("functionFacts", 1, FunctionFacts),
      JS_CFUNC_DEF("privateNames", 1, PrivateNames),
      JS_CFUNC_DEF("hasOnlyElements", 1, HasOnlyElements),
      JS_PROP_STRING_DEF("architecture", STOCKADE_ARCHITECTURE, 0),
  };
  ADD_NATIVES(ctx, native, kFunctions);
}
