"""Compiles QuickJS-ng, with the additions in guests/javascript/engine."""

from collections.abc import Sequence
from pathlib import Path

from tools.guests import crates, zig
from tools.guests.cache import cached
from tools.guests.errors import BuildError
from tools.guests.packages import GUESTS

_ADDITIONS = GUESTS / "javascript/engine"
_FLAGS = ("-DNDEBUG", "-funsigned-char", "-w")
_BYPASS_ARENA = "if (!MayUseArena()) return arena_malloc_large(rt, size);"
_BEFORE_PUT_FIELD = "\n            }\n            BREAK;\n\n        CASE(OP_put_field):"

# QuickJS has no hooks for these, so the build redirects single expressions of quickjs.c to
# functions in engine.c. Each is the text before, the expression, and what replaces it.
_REDIRECTIONS = (
    # Top-level `return`, `import` and `export`.
    (
        "",
        'js_parse_error(s, "return not in a function");',
        "if (ParseScriptReturn(s) == 0) break;",
    ),
    ("!= TOK_EOF) {\n        if (", "js_parse_source_element", "ParseScriptElement"),
    ('"meta expected");\n            if (', "!s->is_module", "false"),
    ("= ", "js_import_meta", "ImportMeta"),
    # Declaring a name again in a later run.
    ("if (", "JS_CheckDefineGlobalVar", "CheckDeclaration"),
    ("if (", "JS_DefineGlobalVar", "Declare"),
    # Local time. QuickJS rounds offsets to minutes, and is an hour out near a change of clocks.
    ("tz = ", "-getTimezoneOffset(d)", "UtcOffsetMs(d) / 60000"),
    ("d += ", "tz * 60000", "UtcOffsetMs(d)"),
    ("tv += ", "getTimezoneOffset(ti) * 60000", "-WallClockOffsetMs(ti)"),
    ("js_int64(", "getTimezoneOffset((int64_t)trunc(v))", "-UtcOffsetMs(v) / 60000"),
    # The name of a method that is called and does not exist.
    (
        "",
        "*sp++ = val;" + _BEFORE_PUT_FIELD,
        "NoteMethod(ctx, sp, atom, val); *sp++ = val;" + _BEFORE_PUT_FIELD,
    ),
    (
        "        not_a_function:\n            return ",
        "JS_ThrowTypeErrorNotAFunction(caller_ctx)",
        "ThrowNotAFunction(caller_ctx, this_obj, argv)",
    ),
    # Where a run's first allocations go.
    ("int block_size_idx;\n        unsigned int block_idx, block_size;", "", _BYPASS_ARENA),
)


def include_folder() -> Path:
    return crates.fetch(crates.QUICKJS) / "quickjs"


def objects(suffix: str = "o", target: Sequence[str] = ()) -> list[Path]:
    """Compiles for WebAssembly, unless `target` holds other flags; `suffix` then names them."""
    flags = [*_FLAGS, *target]
    inputs = [*zig.identity(), crates.QUICKJS.sha256, Path(__file__), _ADDITIONS, *target]
    engine = cached(f"quickjs.{suffix}", inputs, lambda path: _compile_engine(path, flags))
    others = ("dtoa", "libregexp", "libunicode")
    return [engine, *(_unchanged_object(name, suffix, flags) for name in others)]


def _unchanged_object(name: str, suffix: str, flags: list[str]) -> Path:
    return cached(
        f"{name}.{suffix}",
        [*zig.identity(), crates.QUICKJS.sha256, *flags],
        lambda path: zig.cc(["-c", include_folder() / f"{name}.c", *flags, "-o", path]),
    )


def _compile_engine(output: Path, flags: list[str]) -> None:
    source = (include_folder() / "quickjs.c").read_text(encoding="utf-8")
    for before, old, new in _REDIRECTIONS:
        if source.count(before + old) != 1:
            raise BuildError(f"quickjs.c does not hold {before + old!r} exactly once")
        source = source.replace(before + old, before + new)
    output.with_name("quickjs.c").write_text(source, encoding="utf-8")
    folders = [f"-I{output.parent}", f"-I{include_folder()}"]
    zig.cc(["-c", _ADDITIONS / "engine.c", *folders, *flags, "-o", output])
