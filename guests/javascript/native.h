// The C functions that the runtime reaches through runtime/native.js. Each is described where it is
// defined.
#ifndef STOCKADE_GUESTS_JAVASCRIPT_NATIVE_H_
#define STOCKADE_GUESTS_JAVASCRIPT_NATIVE_H_

#include <quickjs.h>

#define NATIVE(name) \
  static JSValue name(JSContext* ctx, JSValueConst self, int argc, JSValueConst* argv)

#define ADD_NATIVES(ctx, object, list) \
  JS_SetPropertyFunctionList(ctx, object, list, sizeof(list) / sizeof((list)[0]))

void AddChannelNatives(JSContext* ctx, JSValueConst native);
void AddEvaluationNatives(JSContext* ctx, JSValueConst native);
void AddFileNatives(JSContext* ctx, JSValueConst native);
void AddReflectionNatives(JSContext* ctx, JSValueConst native);
void AddSystemNatives(JSContext* ctx, JSValueConst native);

#endif  // STOCKADE_GUESTS_JAVASCRIPT_NATIVE_H_
