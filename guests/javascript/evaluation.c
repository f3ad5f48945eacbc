// Lets the runtime run scripts and define variables.
#include "guests/javascript/engine/engine.h"
#include "guests/javascript/native.h"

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

void AddEvaluationNatives(JSContext* ctx, JSValueConst native) {
  static const JSCFunctionListEntry kFunctions[] = {
      JS_CFUNC_DEF("defineGlobal", 2, DefineGlobal),
      JS_CFUNC_DEF("evaluate", 2, Evaluate),
  };
  ADD_NATIVES(ctx, native, kFunctions);
}
