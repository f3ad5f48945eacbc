// The facts about values and variables that the language keeps to itself.
#include "guests/javascript/engine/engine.h"
#include "guests/javascript/native.h"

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

// lexicals(), functionFacts(value), privateNames(object), hasOnlyElements(value): see engine.h.
NATIVE(Lexicals) { return EngineLexicals(ctx); }
NATIVE(FunctionFacts) { return EngineFunctionFacts(ctx, argv[0]); }
NATIVE(PrivateNames) { return EnginePrivateNames(ctx, argv[0]); }
NATIVE(HasOnlyElements) { return JS_NewBool(ctx, EngineHasOnlyElements(argv[0])); }

void AddReflectionNatives(JSContext* ctx, JSValueConst native) {
  static const JSCFunctionListEntry kFunctions[] = {
      JS_CFUNC_DEF("classOf", 1, ClassOf),
      JS_CFUNC_DEF("isProxy", 1, IsProxy),
      JS_CFUNC_DEF("promiseState", 1, PromiseState),
      JS_CFUNC_DEF("promiseResult", 1, PromiseResult),
      JS_CFUNC_DEF("lexicals", 0, Lexicals),
      JS_CFUNC_DEF("functionFacts", 1, FunctionFacts),
      JS_CFUNC_DEF("privateNames", 1, PrivateNames),
      JS_CFUNC_DEF("hasOnlyElements", 1, HasOnlyElements),
  };
  ADD_NATIVES(ctx, native, kFunctions);
}
