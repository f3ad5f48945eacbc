// QuickJS, and the few additions that need its private types. The build redirects some of its calls
// to the functions declared here: see tools/guests/quickjs.py.
#include "guests/javascript/engine/engine.h"

struct JSParseState;
static int ParseScriptElement(struct JSParseState* s);
static int ParseScriptReturn(struct JSParseState* s);
static int CheckDeclaration(JSContext* ctx, JSAtom name, int flags);
static int Declare(JSContext* ctx, JSAtom name, int flags);
static JSValue ImportMeta(JSContext* ctx);
static int64_t UtcOffsetMs(int64_t unix_ms);
static int64_t WallClockOffsetMs(int64_t wall_ms);

static JSValue ThrowNotAFunction(JSContext* ctx, JSValueConst object, JSValueConst* arguments);

// The latest method that was looked up and not found, and its place on the stack.
static struct {
  const JSValue* slot;
  void* object;  // Only ever compared.
  JSAtom name;
} missing;

static inline void NoteMethod(JSContext* ctx, const JSValue* slot, JSAtom name, JSValue method) {
  if (!JS_IsUndefined(method)) return;
  JS_FreeAtom(ctx, missing.name);
  missing.slot = slot;
  missing.object = JS_VALUE_GET_PTR(slot[-1]);
  missing.name = JS_DupAtom(ctx, name);
}

static int allocations_outside_arenas;

static bool MayUseArena(void) {
  if (allocations_outside_arenas == 0) return true;
  allocations_outside_arenas--;
  return false;
}

#include <quickjs.c>

#include "guests/javascript/engine/reflection.h"
#include "guests/javascript/engine/script_syntax.h"

static JSValue ThrowNotAFunction(JSContext* ctx, JSValueConst object, JSValueConst* arguments) {
  const bool named = missing.slot != NULL && missing.slot + 1 == arguments &&
                     missing.object == JS_VALUE_GET_PTR(object);
  missing.slot = NULL;
  return named ? JS_ThrowTypeErrorAtom(ctx, "%s is not a function", missing.name)
               : JS_ThrowTypeErrorNotAFunction(ctx);
}

static JSProperty* FindLexical(JSContext* ctx, JSAtom name) {
  JSProperty* property = NULL;
  return find_own_property(&property, JS_VALUE_GET_OBJ(ctx->global_var_obj), name) ? property
                                                                                   : NULL;
}

// A later script may declare a name again, in any way. The name keeps its old value until the new
// declaration is reached, so a run that fails before then loses nothing.
static int CheckDeclaration(JSContext* ctx, JSAtom name, int flags) {
  if (flags & DEFINE_GLOBAL_LEX_VAR) {
    // `undefined`, `NaN` and `Infinity` stay what they are.
    const JSShapeProperty* global = find_own_property1(JS_VALUE_GET_OBJ(ctx->global_obj), name);
    const bool fixed = global && !(global->flags & (JS_PROP_WRITABLE | JS_PROP_CONFIGURABLE));
    return fixed ? JS_CheckDefineGlobalVar(ctx, name, flags) : 0;
  }
  const JSProperty* lexical = FindLexical(ctx, name);
  if (lexical && !JS_IsUninitialized(lexical->u.value)) {
    if (JS_SetProperty(ctx, ctx->global_obj, name, js_dup(lexical->u.value)) < 0) return -1;
    EngineForgetLexical(ctx, name);
  }
  return JS_CheckDefineGlobalVar(ctx, name, flags);
}

static int SetLexicalFlags(JSContext* ctx, JSAtom name, int flags) {
  return JS_DefineProperty(ctx, ctx->global_var_obj, name, JS_UNDEFINED, JS_UNDEFINED, JS_UNDEFINED,
                           flags);
}

// A new `let`, `const` or `class` starts with the value of the global property that it hides: a
// `var`, an input or a tool. Until its run ends, it is marked by not being enumerable.
static int BorrowGlobal(JSContext* ctx, JSAtom name, int flags) {
  JSValue value = JS_GetProperty(ctx, ctx->global_obj, name);
  if (JS_IsException(value)) return -1;
  return JS_DefinePropertyValue(ctx, ctx->global_var_obj, name, value,
                                JS_PROP_CONFIGURABLE | (flags & JS_PROP_WRITABLE));
}

static int Declare(JSContext* ctx, JSAtom name, int flags) {
  if (!(flags & DEFINE_GLOBAL_LEX_VAR)) return JS_DefineGlobalVar(ctx, name, flags);
  if (FindLexical(ctx, name)) {
    return SetLexicalFlags(ctx, name, JS_PROP_HAS_WRITABLE | (flags & JS_PROP_WRITABLE)) < 0;
  }
  const JSShapeProperty* global = find_own_property1(JS_VALUE_GET_OBJ(ctx->global_obj), name);
  const bool has_value = global && (global->flags & JS_PROP_TMASK) != JS_PROP_GETSET;
  return has_value ? BorrowGlobal(ctx, name, flags) < 0 : JS_DefineGlobalVar(ctx, name, flags);
}

static bool EqualsGlobal(JSContext* ctx, JSAtom name, JSValueConst value) {
  JSProperty* global = NULL;
  const JSShapeProperty* shape =
      find_own_property(&global, JS_VALUE_GET_OBJ(ctx->global_obj), name);
  return shape && !(shape->flags & JS_PROP_TMASK) && js_same_value(ctx, global->u.value, value);
}

void EngineForgetLexical(JSContext* ctx, JSAtom name) {
  JS_DeleteProperty(ctx, ctx->global_var_obj, name, 0);
}

void EngineForgetUnreached(JSContext* ctx, bool failed) {
  const JSObject* lexicals = JS_VALUE_GET_OBJ(ctx->global_var_obj);
  // Backwards, because a removal may close up the gaps, which only moves entries down.
  for (int i = lexicals->shape->prop_count - 1; i >= 0; i--) {
    if (i >= lexicals->shape->prop_count) continue;
    const JSAtom name = get_shape_prop(lexicals->shape)[i].atom;
    if (name == JS_ATOM_NULL) continue;
    const bool borrowed = !(get_shape_prop(lexicals->shape)[i].flags & JS_PROP_ENUMERABLE);
    const JSValueConst value = lexicals->prop[i].u.value;
    if (JS_IsUninitialized(value) || (failed && borrowed && EqualsGlobal(ctx, name, value))) {
      EngineForgetLexical(ctx, name);
    } else if (borrowed) {
      SetLexicalFlags(ctx, name, JS_PROP_HAS_ENUMERABLE | JS_PROP_ENUMERABLE);
    }
  }
}

void EngineForgetUnfinishedModules(JSContext* ctx) {
  struct list_head* link = NULL;
  list_for_each(link, &ctx->loaded_modules) {
    JSModuleDef* module = list_entry(link, JSModuleDef, link);
    if (module->status == JS_MODULE_STATUS_EVALUATED && !module->eval_has_exception) continue;
    // Other modules may point to it, so it stays, under a name that no import resolves to.
    JS_FreeAtom(ctx, module->module_name);
    module->module_name = JS_ATOM_empty_string;
  }
}

static JSValue ImportMeta(JSContext* ctx) {
  const JSAtom name = JS_GetScriptOrModuleName(ctx, 0);
  JSValue file = JS_AtomToString(ctx, name);
  JSValue make = JS_GetPropertyStr(ctx, ctx->global_obj, STOCKADE_IMPORT_META_GLOBAL);
  JSValue meta = JS_Call(ctx, make, JS_UNDEFINED, 1, vc(&file));
  JS_FreeValues(ctx, make, file);
  JS_FreeAtom(ctx, name);
  return meta;
}

static int64_t UtcOffsetMs(int64_t unix_ms) {
  return (int64_t)LocalUtcOffset(unix_ms / 1000 - (unix_ms % 1000 < 0)) * 1000;
}

// The offset at which clocks show this time. Where a change of offset makes them show it twice or
// never, the language asks for the offset from before the change.
static int64_t WallClockOffsetMs(int64_t wall_ms) {
  const int64_t day = 86400000;
  if (wall_ms < -INT64_MAX / 2 || wall_ms > INT64_MAX / 2) return 0;
  const int64_t before = UtcOffsetMs(wall_ms - day);
  const int64_t after = UtcOffsetMs(wall_ms + day);
  if (before == after || UtcOffsetMs(wall_ms - before) == before) return before;
  return UtcOffsetMs(wall_ms - after) == after ? after : before;
}

void EnginePrepareSnapshot(JSContext* ctx) {
  // Built-in functions are otherwise made on first use, in every sandbox. Making one adds objects
  // to the end of the list, where this loop meets them too.
  struct list_head* link = NULL;
  JS_SetGCThreshold(ctx->rt, SIZE_MAX);
  list_for_each(link, &ctx->rt->gc_obj_list) {
    JSGCObjectHeader* header = list_entry(link, JSGCObjectHeader, link);
    if (JS_GC_TYPE(header) != JS_GC_OBJ_TYPE_JS_OBJECT) continue;
    JSObject* object = (JSObject*)header;
    for (int i = 0; i < object->shape->prop_count; i++) {
      JSShapeProperty* property = &get_shape_prop(object->shape)[i];
      if ((property->flags & JS_PROP_TMASK) == JS_PROP_AUTOINIT &&
          js_autoinit_get_id(&object->prop[i]) == JS_AUTOINIT_ID_PROP) {
        JS_AutoInitProperty(ctx, object, property->atom, &object->prop[i], property);
      }
    }
  }
  // The arenas' free slots lie all over the snapshot, while malloc's next blocks share a few pages.
  allocations_outside_arenas = 1000;
}

void EngineReseed(JSContext* ctx) {
  if (getentropy(&ctx->random_state, sizeof(ctx->random_state)) != 0) abort();
  if (ctx->random_state == 0) ctx->random_state = 1;
}

int* EngineInterruptCounter(JSContext* ctx) { return &ctx->interrupt_counter; }

void EngineDropJobs(JSContext* ctx) {
  while (!list_empty(&ctx->rt->job_list)) {
    JSJobEntry* job = list_entry(ctx->rt->job_list.next, JSJobEntry, link);
    list_del(&job->link);
    for (int i = 0; i < job->argc; i++) JS_FreeValue(ctx, job->argv[i]);
    js_free(ctx, job);
  }
}

bool EngineIsRejectionHandled(JSValueConst promise) {
  const JSPromiseData* data = JS_GetOpaque(promise, JS_CLASS_PROMISE);
  return data->is_handled;
}
