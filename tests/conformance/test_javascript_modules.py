"""Modules load again when a file has changed, or when a failed run has left them halfway."""

import pytest
from javascript_support import on_node, value
from support import warm_up

PAUSE = "await new Promise((done) => setTimeout(done, 100))"


@pytest.mark.parametrize(
    ("outer", "source", "inner", "template"),
    [
        ("a.js", "exports.n = require('./b.js').n", "b.js", "exports.n = %d"),
        ("a.js", "exports.n = require('./b.json')", "b.json", "%d"),
        ("a.mjs", "export {n} from './b.mjs'", "b.mjs", "export const n = %d"),
        ("a.mjs", "export {n} from './b.js'", "b.js", "exports.n = %d"),
    ],
)
def test_an_edited_dependency_is_loaded_again(box, outer, source, inner, template):
    load = f"(await import('./{outer}')).n" if outer == "a.mjs" else "require('./a.js').n"
    box.files.write(outer, source)
    for n in (1, 2):
        box.files.write(inner, template % n)
        assert value(box, load) == n
    edit = f"{load}; fs.writeFileSync('{inner}', '{template % 3}'); {load}"
    assert value(box, edit) == (2 if inner == "b.json" else 3)  # Saved data waits for the next run.
    assert value(box, load) == 3


@pytest.mark.parametrize("load", ["require('./c.json')", "(await import('./c.json')).default"])
def test_saving_data_or_removing_a_file_resets_no_module_in_that_run(box, load):
    box.files.write("c.json", "1")
    box.files.write("passing.js", "")
    box.files.write("store.js", "exports.n = require('./c.json')")
    code = f"""
        const store = require('./store'), before = {load}
        require('./passing'); fs.unlinkSync('passing.js'); fs.writeFileSync('c.json', '2');
        [before, {load}, require('./store') === store]
    """
    assert value(box, code) == [1, 2, True]
    assert value(box, "require('./store').n") == 2


def test_among_many_files_a_request_compares_only_its_own(box):
    code = """
        for (let n = 0; n < 40; n++) fs.writeFileSync(`${n}.js`, `exports.n = ${n}`)
        for (let n = 0; n < 40; n++) require(`./${n}`)
        const first = require('./0')
        fs.writeFileSync('1.js', 'exports.n = -1');
        [require('./0') === first, require('./1').n]
    """
    assert value(box, code) == [True, -1]


def test_an_edit_just_after_a_function_has_loaded_the_file_is_noticed(box):
    box.files.write("a.js", "exports.f = () => require('./b.js')")
    box.files.write("b.js", "module.exports = 1")
    value(box, "require('./a.js').f(); fs.writeFileSync('b.js', 'module.exports = 2')")
    assert value(box, "require('./b.js')") == 2


@pytest.mark.parametrize(
    ("source", "missing", "text"),
    [
        ("export {n} from './b.mjs'", "b.mjs", "export const n = 2"),
        ("import fs from 'fs'; export const n = +fs.readFileSync('data')", "data", "2"),
    ],
)
def test_an_import_whose_failure_was_caught_is_tried_again(box, source, missing, text):
    box.files.write("a.mjs", source)
    load = "await import('./a.mjs').then((a) => a.n, () => 'failed')"
    assert value(box, load) == "failed"
    box.files.write(missing, text)
    assert value(box, load) == 2


def test_a_dependency_that_a_function_loads_is_loaded_again(box):
    box.files.write("a.js", "exports.f = () => require('./b.js')")
    for n in (1, 2):
        box.files.write("b.js", f"module.exports = {n}")
        assert value(box, "require('./a.js').f()") == n


@pytest.mark.parametrize(
    ("broken", "ending"),
    [
        ("export const n = null.x", ""),
        ("export const n = null.x", ".catch(() => {})"),
        ("export const m = 1", ".catch(() => {})"),
        ("(", ".catch(() => {})"),
        (None, ""),
    ],
)
def test_a_broken_dependency_can_be_repaired(box, broken, ending):
    box.files.write("a.mjs", "export {n} from './b.mjs'")
    if broken:
        box.files.write("b.mjs", broken)
    assert box.run(f"await import('./a.mjs'){ending}", "javascript").ok == bool(ending)
    box.files.write("b.mjs", "export const n = 2")
    assert value(box, "import {n} from './a.mjs'; n") == 2


def test_unchanged_modules_keep_their_state_through_a_failed_run(box):
    box.files.write("a.js", "let n = 0; exports.next = () => ++n")
    box.files.write("b.mjs", "let n = 0; export const next = () => ++n")
    code = "import {next} from './b.mjs'; [require('./a.js').next(), next()]"
    assert not box.run(f"{code}; null.x", "javascript").ok
    assert value(box, code) == [2, 2]


def test_a_module_can_be_taken_out_of_the_cache(box):
    box.files.write("a.js", "exports.n = ++globalThis.loads")
    code = """
        globalThis.loads = 0
        const before = [require('./a').n, require('./a').n, Object.keys(require.cache)]
        delete require.cache[require.resolve('./a')];
        [...before, require('./a').n]
    """
    assert value(box, code) == [1, 1, ["/workspace/a.js"], 2]


def test_a_stand_in_put_into_the_cache_outlasts_its_run(box):
    box.files.write("a.js", "exports.n = 1")
    value(box, "require.cache[require.resolve('./a')] = {exports: {n: 2}, loaded: false}; null")
    assert value(box, "require.cache[require.resolve('./a')]?.exports.n") == 2


@pytest.mark.parametrize("name", ["./m.mjs", "package"])
@pytest.mark.parametrize(
    ("start", "failure"),
    [("", "import('nopkg')"), (PAUSE, "new Promise((_, fail) => setTimeout(fail, 50, 1))")],
)
def test_a_module_that_was_loading_when_its_run_failed_loads_later(box, tier, name, start, failure):
    if name == "package" and not on_node(tier):
        pytest.skip("QuickJS has no packages")
    folder = "node_modules/package/" if name == "package" else ""
    box.files.write(f"{folder}package.json", '{"exports": "./m.mjs"}')
    box.files.write(f"{folder}m.mjs", "export {n} from './inner.mjs'")
    box.files.write(f"{folder}inner.mjs", f"{start}; export const n = 7")
    assert not box.run(f"await Promise.all([import('{name}'), {failure}])", "javascript").ok
    assert value(box, f"(await import('{name}')).n") == 7


@pytest.mark.parametrize(("name", "export"), [("a.js", "exports.n"), ("a.mjs", "export const n")])
def test_a_module_that_timed_out_loads_later(box, slowdown, name, export):
    warm_up(box, "javascript")
    box.files.write(name, f"while (globalThis.busy); {export} = 7")
    load = "require('./a.js').n" if name == "a.js" else "(await import('./a.mjs')).n"
    assert box.run(f"busy = true; {load}", "javascript", timeout=0.3 * slowdown).status == "timeout"
    assert value(box, f"busy = false; {load}") == 7
