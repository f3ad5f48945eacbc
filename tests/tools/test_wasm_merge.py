"""Merges small modules, and runs the results."""

import pytest
import wasmtime

from tools.guests import wasm_binary, wasm_code, wasm_merge, wasm_module
from tools.guests.wasm_binary import PAGE_SIZE, Reader, WasmError

MAIN = """
(module
  (import "side" "compute" (func $compute (param i32) (result i32)))
  (import "host" "seven" (func $seven (result i32)))
  (import "side" "shared" (func $original (result i32)))
  (memory (export "memory") 1)
  (table 2 2 funcref)
  (global $stack (mut i32) (i32.const 1024))
  (global (export "counter") i32 (i32.const 2000))
  (elem (i32.const 1) $triple)
  (data (i32.const 2000) "\\05")
  (func $triple (export "triple") (param i32) (result i32) (i32.mul (local.get 0) (i32.const 3)))
  (func (export "unlisted") (result i32) (call $seven))
  (func (export "shared") (result i32) (i32.add (call $original) (i32.const 100)))
  (func (export "run") (param i32) (result i32) (call $compute (local.get 0)))
  (func (export "stack") (result i32) (global.get $stack)))
"""
SIDE = """
(module
  (type $nullary (func (result i32)))
  (import "env" "memory" (memory 1))
  (import "env" "__indirect_function_table" (table 1 funcref))
  (import "env" "__stack_pointer" (global $stack (mut i32)))
  (import "env" "__memory_base" (global $memory i32))
  (import "env" "__table_base" (global $table i32))
  (import "GOT.mem" "counter" (global $counter (mut i32)))
  (import "GOT.mem" "own" (global $own (mut i32)))
  (import "GOT.func" "triple" (global $triple (mut i32)))
  (import "GOT.func" "unlisted" (global $unlisted (mut i32)))
  (import "env" "triple" (func $triple (param i32) (result i32)))
  (global (export "own") i32 (i32.const 1))
  (global $internal i32 (i32.add (global.get $memory) (i32.const 2)))
  (elem (global.get $table) $eleven)
  (data (global.get $memory) "\\0a\\14\\1e")
  (func $eleven (result i32) (i32.const 11))
  (func $shared (export "shared") (result i32) (i32.const 1))
  (func (export "compute") (param i32) (result i32) BODY))
"""


def merged(body, main=MAIN, exposed=()):
    side = wasm_module.parse(bytes(wasmtime.wat2wasm(SIDE.replace("BODY", body))))
    side.side_memory_size = 3
    for name in exposed:
        wasm_merge.expose(side, name)
    return wasm_merge.merge(wasm_module.parse(bytes(wasmtime.wat2wasm(main))), side)


def call(binary, *names):
    store = wasmtime.Store()
    seven = wasmtime.Func(store, wasmtime.FuncType([], [wasmtime.ValType.i32()]), lambda: 7)
    exports = wasmtime.Instance(store, wasmtime.Module(store.engine, binary), [seven]).exports(
        store
    )
    return [exports[name](store, *([2] if name == "run" else [])) for name in names]


@pytest.mark.parametrize(
    ("body", "result"),
    [
        ("(call $triple (local.get 0))", 6),
        ("(call $shared)", 101),
        ("(global.get $memory)", PAGE_SIZE),
        ("(i32.load8_u (global.get $memory))", 10),
        ("(i32.load8_u (global.get $own))", 20),
        ("(i32.load8_u (global.get $internal))", 30),
        ("(i32.load8_u (global.get $counter))", 5),
        ("(call_indirect (type $nullary) (global.get $table))", 11),
        ("(call_indirect (type $nullary) (global.get $unlisted))", 7),
        ("(global.get $triple)", 1),
        ("(local.get 0) (block (param i32) (result i32) (call $triple))", 6),
        ("(block (block (br_table 0 1 0 (i32.const 16)))) (call $eleven)", 11),
        ("(drop (f64.const 0x1.0101010101010p0)) (call $eleven)", 11),
        ("(call $triple (i32x4.extract_lane 1 (v128.const i32x4 16 16 35 35)))", 48),
    ],
)
def test_the_side_module_reaches_what_it_refers_to(body, result):
    assert call(merged(body), "run") == [result]


def test_a_private_function_can_be_replaced():
    main = MAIN.replace('(func (export "stack")', '(func (export "eleven") (export "stack")')
    body = "(i32.add (call $eleven) (call_indirect (type $nullary) (global.get $table)))"
    assert call(merged(body, main), "run") == [22]
    assert call(merged(body, main, ["eleven"]), "run") == [2048]
    with pytest.raises(WasmError, match="0 functions named twelve"):
        merged(body, main, ["twelve"])


def test_the_modules_share_one_stack():
    binary = merged("(global.set $stack (i32.const 512)) (i32.const 0)")
    assert call(binary, "stack", "run", "stack") == [1024, 0, 512]


def test_only_the_hosts_imports_and_exports_remain():
    module = wasm_module.parse(merged("(i32.const 0)"))
    assert [entry.name for entry in module.imports] == ["seven"]
    assert set(module.exports) == {"memory", "run", "stack"}


def test_a_missing_symbol_is_named():
    with pytest.raises(WasmError, match="does not export counter"):
        merged("(i32.const 0)", MAIN.replace('"counter"', '"other"'))


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("compute", "$compute (param i32)", "$compute (param i64)"),
        ("triple", '"triple") (param i32)', '"triple") (param i32 i32)'),
        ("shared", '(export "shared")', '(export "shared") (param i32)'),
    ],
)
def test_a_different_signature_is_refused(name, right, wrong):
    with pytest.raises(WasmError, match=f"signature of {name}"):
        merged("(i32.const 0)", MAIN.replace(right, wrong))


def test_assigning_to_a_folded_global_is_refused():
    with pytest.raises(WasmError, match="made a constant"):
        merged("(global.set $counter (i32.const 0)) (i32.const 0)")


@pytest.mark.parametrize("instruction", [b"\x12\x00", b"\xd2\x00", b"\xfc\x08\x00\x00"])
def test_an_unknown_opcode_is_refused(instruction):
    with pytest.raises(WasmError, match="unknown opcode"):
        wasm_code.rewrite(b"\0" + instruction + b"\x0b", wasm_code.Renumbering([0], [0], {}, {}))


@pytest.mark.parametrize("value", [0, 1, 63, 64, 127, 128, 8191, 8192, 2**31, 2**63 - 1])
def test_numbers_survive_encoding(value):
    assert Reader(wasm_binary.unsigned(value)).unsigned() == value
    for number in (value, -value, -value - 1):
        assert Reader(wasm_binary.signed(number)).signed() == number


def test_a_truncated_module_is_refused():
    with pytest.raises(WasmError, match="ends too early"):
        wasm_module.parse(merged("(i32.const 0)")[:-1])
