// Text, randomness, time zones, and facts about the machine.
#include <math.h>
#include <unistd.h>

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

// heapSize(): the bytes that the engine has allocated.
NATIVE(HeapSize) {
  JSMemoryUsage usage;
  JS_ComputeMemoryUsage(JS_GetRuntime(ctx), &usage);
  return JS_NewInt64(ctx, usage.malloc_size);
}

void AddSystemNatives(JSContext* ctx, JSValueConst native) {
  static const JSCFunctionListEntry kFunctions[] = {
      JS_CFUNC_DEF("toUtf8", 1, ToUtf8),
      JS_CFUNC_DEF("fromUtf8", 1, FromUtf8),
      JS_CFUNC_DEF("fillRandom", 1, FillRandom),
      JS_CFUNC_DEF("setLocalZone", 1, SetLocalZone),
      JS_CFUNC_DEF("zoneAt", 2, GetZoneAt),
      JS_CFUNC_DEF("heapSize", 0, HeapSize),
      JS_PROP_STRING_DEF("architecture", STOCKADE_ARCHITECTURE, 0),
  };
  ADD_NATIVES(ctx, native, kFunctions);
}
