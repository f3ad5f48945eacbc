// What packing must know about variables and objects, and the language keeps to itself. Part of
// engine.c, after QuickJS.
#ifndef STOCKADE_GUESTS_JAVASCRIPT_ENGINE_REFLECTION_H_
#define STOCKADE_GUESTS_JAVASCRIPT_ENGINE_REFLECTION_H_

// Consumes both values. An exception stays one.
static JSValue Appended(JSContext* ctx, JSValue list, JSValue item) {
  if (JS_IsException(list) || JS_IsException(item)) {
    JS_FreeValues(ctx, list, item);
    return JS_EXCEPTION;
  }
  const uint32_t size = JS_VALUE_GET_OBJ(list)->u.array.count;
  if (JS_DefinePropertyValueUint32(ctx, list, size, item, JS_PROP_C_W_E) >= 0) return list;
  JS_FreeValue(ctx, list);
  return JS_EXCEPTION;
}

static JSValue Binding(JSContext* ctx, JSAtom name, JSValueConst value) {
  JSValue binding = Appended(ctx, JS_NewArray(ctx), JS_AtomToString(ctx, name));
  return Appended(ctx, binding, JS_IsUninitialized(value) ? JS_UNDEFINED : js_dup(value));
}

JSValue EngineLexicals(JSContext* ctx) {
  const JSObject* lexicals = JS_VALUE_GET_OBJ(ctx->global_var_obj);
  JSValue list = JS_NewArray(ctx);
  for (int i = 0; i < lexicals->shape->prop_count; i++) {
    const JSShapeProperty* property = &get_shape_prop(lexicals->shape)[i];
    if (property->atom == JS_ATOM_NULL) continue;
    JSValue binding = Binding(ctx, property->atom, lexicals->prop[i].u.value);
    binding = Appended(ctx, binding, js_bool(!(property->flags & JS_PROP_WRITABLE)));
    list = Appended(ctx, list, binding);
  }
  return list;
}

JSValue EngineFunctionFacts(JSContext* ctx, JSValueConst function) {
  if (!JS_IsObject(function)) return JS_UNDEFINED;
  const JSObject* object = JS_VALUE_GET_OBJ(function);
  if (!js_class_has_bytecode(object->class_id)) return JS_UNDEFINED;
  const JSFunctionBytecode* code = object->u.func.function_bytecode;
  JSValue captured = JS_NewArray(ctx);
  for (int i = 0; i < code->closure_var_count; i++) {
    const JSVarRef* variable = object->u.func.var_refs[i];
    const JSValueConst value = variable ? *variable->pvalue : JS_UNDEFINED;
    captured = Appended(ctx, captured, Binding(ctx, code->closure_var[i].var_name, value));
  }
  JSValue facts = Appended(ctx, JS_NewArray(ctx), JS_AtomToString(ctx, code->filename));
  facts = Appended(ctx, facts, js_int32(code->line_num));
  facts = Appended(ctx, facts, js_bool(code->is_strict_mode));
  facts = Appended(ctx, facts, js_bool(code->need_home_object));
  return Appended(ctx, facts, captured);
}

JSValue EnginePrivateNames(JSContext* ctx, JSValueConst object) {
  JSValue names = JS_NewArray(ctx);
  if (!JS_IsObject(object)) return names;
  JSShape* shape = JS_VALUE_GET_OBJ(object)->shape;
  for (int i = 0; i < shape->prop_count; i++) {
    const JSAtom name = get_shape_prop(shape)[i].atom;
    if (name != JS_ATOM_NULL && JS_AtomGetKind(ctx, name) == JS_ATOM_KIND_PRIVATE) {
      names = Appended(ctx, names, JS_AtomToString(ctx, name));
    }
  }
  return names;
}

bool EngineHasOnlyElements(JSValueConst value) {
  if (!JS_IsObject(value)) return false;
  const JSObject* object = JS_VALUE_GET_OBJ(value);
  if (object->class_id != JS_CLASS_ARRAY) {
    return is_typed_array(object->class_id) && object->shape->prop_count == 0;
  }
  // An array's one property is its length.
  return object->fast_array && object->shape->prop_count == 1 &&
         JS_VALUE_GET_TAG(object->prop[0].u.value) == JS_TAG_INT &&
         JS_VALUE_GET_INT(object->prop[0].u.value) == (int)object->u.array.count;
}

#endif  // STOCKADE_GUESTS_JAVASCRIPT_ENGINE_REFLECTION_H_
