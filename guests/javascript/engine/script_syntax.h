// What a run's code may hold beyond a standard script: `return`, `import` and `export` at the top
// level, and a bare object as its last expression. Part of engine.c, after QuickJS's parser.
// As there, a function that returns int gives 0, or nonzero after throwing.
#ifndef STOCKADE_GUESTS_JAVASCRIPT_ENGINE_SCRIPT_SYNTAX_H_
#define STOCKADE_GUESTS_JAVASCRIPT_ENGINE_SCRIPT_SYNTAX_H_

// Only a run's code is compiled as an asynchronous script: `eval` and modules keep their rules.
static bool IsScriptTopLevel(JSParseState* s) {
  const JSFunctionDef* function = s->cur_func;
  return function->is_eval && function->eval_type == JS_EVAL_TYPE_GLOBAL &&
         function->func_kind == JS_FUNC_ASYNC;
}

// Such a script resolves to `{value}`, so that a promise as its value is not awaited unasked.
static int ParseScriptReturn(JSParseState* s) {
  if (!IsScriptTopLevel(s)) return js_parse_error(s, "return not in a function");
  if (next_token(s)) return -1;
  emit_op(s, OP_object);
  const int token = s->token.val;
  if (token == ';' || token == '}' || token == TOK_EOF || s->got_lf) {
    emit_op(s, OP_undefined);
  } else if (js_parse_expr(s)) {
    return -1;
  }
  emit_op(s, OP_define_field);
  emit_atom(s, JS_ATOM_value);
  emit_return(s, true);
  return js_parse_expect_semi(s);
}

// Leaves `await <import>(specifier, name)` on the stack. Without a name that is the whole module.
static int EmitImport(JSParseState* s, JSValueConst specifier, JSAtom name) {
  const JSAtom function = JS_NewAtom(s->ctx, STOCKADE_IMPORT_GLOBAL);
  if (function == JS_ATOM_NULL) return -1;
  emit_op(s, OP_scope_get_var);
  emit_atom(s, function);
  emit_u16(s, s->cur_func->scope_level);
  JS_FreeAtom(s->ctx, function);
  if (emit_push_const(s, specifier, true)) return -1;
  if (name != JS_ATOM_NULL) {
    emit_op(s, OP_push_atom_value);
    emit_atom(s, name);
  }
  emit_source_loc(s);
  emit_op(s, OP_call);
  emit_u16(s, name == JS_ATOM_NULL ? 1 : 2);
  emit_op(s, OP_await);
  return 0;
}

// Declares the identifier at hand as a constant that holds the module's export `name`.
static int ParseImportBinding(JSParseState* s, JSValueConst specifier, JSAtom name) {
  if (s->token.val != TOK_IDENT) return js_parse_error(s, "identifier expected");
  const JSAtom local = s->token.u.ident.atom;
  if (js_define_var(s, local, TOK_CONST) || EmitImport(s, specifier, name)) return -1;
  emit_op(s, OP_scope_put_var_init);
  emit_atom(s, local);
  emit_u16(s, s->cur_func->scope_level);
  return next_token(s);
}

static int ExpectWord(JSParseState* s, JSAtom word, const char* spelling) {
  if (!token_is_pseudo_keyword(s, word)) return js_parse_error(s, "expecting '%s'", spelling);
  return next_token(s);
}

// `{a, b as c}`
static int ParseNamedImports(JSParseState* s, JSValueConst specifier) {
  if (js_parse_expect(s, '{')) return -1;
  while (s->token.val != '}') {
    if (!token_is_ident(s->token.val)) return js_parse_error(s, "identifier expected");
    const JSAtom name = JS_DupAtom(s->ctx, s->token.u.ident.atom);
    const int next = peek_token(s, false);
    const bool renamed = next != ',' && next != '}';
    const bool failed = (renamed && (next_token(s) || ExpectWord(s, JS_ATOM_as, "as"))) ||
                        ParseImportBinding(s, specifier, name);
    JS_FreeAtom(s->ctx, name);
    if (failed || (s->token.val != '}' && js_parse_expect(s, ','))) return -1;
  }
  return next_token(s);
}

// What stands between `import` and the module's name.
static int ParseImportClause(JSParseState* s, JSValueConst specifier) {
  if (s->token.val == TOK_STRING) {
    if (EmitImport(s, specifier, JS_ATOM_NULL)) return -1;
    emit_op(s, OP_drop);
    return 0;
  }
  if (s->token.val == TOK_IDENT) {
    if (ParseImportBinding(s, specifier, JS_ATOM_default)) return -1;
    if (s->token.val != ',') return ExpectWord(s, JS_ATOM_from, "from");
    if (next_token(s)) return -1;
  }
  const bool failed = s->token.val == '*' ? next_token(s) || ExpectWord(s, JS_ATOM_as, "as") ||
                                                ParseImportBinding(s, specifier, JS_ATOM_NULL)
                                          : ParseNamedImports(s, specifier);
  return failed || ExpectWord(s, JS_ATOM_from, "from");
}

// Advances to the next token of the given kind, which must come before the statement's end.
static int SkipTo(JSParseState* s, int token, const char* what) {
  while (s->token.val != token) {
    if (s->token.val == TOK_EOF || s->token.val == ';') {
      return js_parse_error(s, "expecting %s", what);
    }
    if (next_token(s)) return -1;
  }
  return 0;
}

static int ParseScriptImport(JSParseState* s) {
  // The bindings come first, but their code needs the module's name.
  JSParsePos clause;
  if (next_token(s)) return -1;
  js_parse_get_pos(s, &clause);
  if (SkipTo(s, TOK_STRING, "a module's name")) return -1;
  JSValue specifier = js_dup(s->token.u.str.str);
  const bool failed = js_parse_seek_token(s, &clause) || ParseImportClause(s, specifier);
  JS_FreeValue(s->ctx, specifier);
  if (failed) return -1;
  if (s->token.val != TOK_STRING) return js_parse_error(s, "expecting a module's name");
  if (next_token(s)) return -1;
  // A file's suffix already tells whether it is JSON.
  if (s->token.val == TOK_WITH && (SkipTo(s, '}', "'}'") || next_token(s))) return -1;
  return js_parse_expect_semi(s);
}

static int ParseValueStatement(JSParseState* s) {
  emit_source_loc(s);
  if (js_parse_expr(s)) return -1;
  emit_op(s, OP_put_loc);
  emit_u16(s, s->cur_func->eval_ret_idx);
  return js_parse_expect_semi(s);
}

static bool AtFunction(JSParseState* s) {
  return s->token.val == TOK_FUNCTION ||
         (token_is_pseudo_keyword(s, JS_ATOM_async) && peek_token(s, true) == TOK_FUNCTION);
}

// Every top-level name lasts anyway, so `export` adds nothing to its declaration.
static int ParseScriptExport(JSParseState* s) {
  if (next_token(s)) return -1;
  if (s->token.val == '{') return SkipTo(s, '}', "'}'") || next_token(s) || js_parse_expect_semi(s);
  if (s->token.val == TOK_DEFAULT) {
    if (next_token(s)) return -1;
    if (!AtFunction(s) && s->token.val != TOK_CLASS) return ParseValueStatement(s);
  }
  return js_parse_source_element(s);
}

// Whether the braces at hand end the code and start like `{a: …`, `{a, …`, `{a}`, `{...` or `{}`.
// The language would read a block there, and give `{a, b}` the value of `b`.
static bool AtFinalObject(JSParseState* s) {
  if (s->token.val != '{') return false;
  JSParsePos start;
  js_parse_get_pos(s, &start);
  int inside = 0;
  const int after = js_parse_skip_parens_token(s, &inside, false);
  if ((after != TOK_EOF && after != ';') || (inside & SKIP_HAS_SEMI)) return false;
  const int first = next_token(s) ? TOK_EOF : s->token.val;
  const int second = peek_token(s, false);
  const bool key = token_is_ident(first) || first == TOK_STRING || first == TOK_NUMBER;
  const bool object = first == '}' || first == TOK_ELLIPSIS || (key && second == ':') ||
                      (first == TOK_IDENT && (second == ',' || second == '}'));
  return js_parse_seek_token(s, &start) == 0 && object;
}

static int ParseScriptElement(JSParseState* s) {
  if (!IsScriptTopLevel(s) || s->token.val == ';' || AtFunction(s)) {
    return js_parse_source_element(s);
  }
  // Only the last statement gives the value: `f(); let x;` has none.
  set_eval_ret_undefined(s);
  if (s->token.val == TOK_EXPORT) return ParseScriptExport(s);
  if (s->token.val == TOK_IMPORT && peek_token(s, false) != '(' && peek_token(s, false) != '.') {
    return ParseScriptImport(s);
  }
  return AtFinalObject(s) ? ParseValueStatement(s) : js_parse_source_element(s);
}

#endif  // STOCKADE_GUESTS_JAVASCRIPT_ENGINE_SCRIPT_SYNTAX_H_
