"""A WASM worker restores a lightly used instance for the next sandbox. Nothing may come along."""

import os
import resource
import signal
import time
from pathlib import Path

import pytest

import stockade
from tests.conformance.support import children, run_script, wait_until

pytestmark = pytest.mark.tiers("wasm", reason="the other tiers never use anything twice")

# The canary is put together in the guest, so that no buffer of the worker's has it.
LEAVE = {
    "python": """
import builtins, json, os, random, sys
canary = 'can' + 'ary-' * int(1) + 'of-the-last'
builtins.left = json.left = os.environ['LEFT'] = canary
sys.setrecursionlimit(200); os.chdir('/tmp'); held = open('/workspace/left', 'w')
random.seed(1)
""",
    "javascript": """
globalThis.canary = ['can', 'ary-', 'of-the-last'].join('');
Object.prototype.left = process.env.LEFT = canary; JSON.parse = null;
fs.writeFileSync('/workspace/left', 'x'); Math.random = () => 0;
""",
}
LOOK = {
    "python": """
import builtins, json, os, random, sys
[sorted(globals()), hasattr(builtins, 'left'), hasattr(json, 'left'), dict(os.environ), os.getcwd(),
 sys.getrecursionlimit(), os.listdir('/workspace'), open('/dev/null').fileno(), id([]),
 random.random()]
""",
    "javascript": """
[Object.keys(globalThis), ({}).left, process.env, typeof JSON.parse, fs.readdirSync('/workspace'),
 Math.random()]
""",
}
PAGE = 4096
CANARY = b"canary-of-the-last"


def contents(worker, start, end, is_file):
    """Reading a page of zeros that is not there would make it count as written."""
    with (
        open(f"/proc/{worker}/mem", "rb", 0) as memory,
        open(f"/proc/{worker}/pagemap", "rb", 0) as pages,
    ):
        for address in range(start, end, PAGE):
            is_there = is_file or os.pread(pages.fileno(), 8, address // PAGE * 8)[7] >> 6
            yield os.pread(memory.fileno(), PAGE, address) if is_there else bytes(PAGE)


def guest_memories(worker):
    """The contents of each instance's memory: it lies before 4 GiB of guarding addresses."""
    spans = []
    for line in Path(f"/proc/{worker}/maps").read_text().splitlines():
        start, end = (int(number, 16) for number in line.split()[0].split("-"))
        if line.split()[1] == "rw-p":
            spans.append((start, end, line.endswith(".cwasm")))
            continue
        if end - start > 3 << 30 and any(is_file for _, _, is_file in spans):
            yield b"".join(page for span in spans for page in contents(worker, *span))
        spans = []


def faults_of(process):
    return int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[7])


@pytest.mark.parametrize("language", LEAVE)
def test_the_next_sandbox_finds_all_as_the_first_did(supervise, language):
    supervise()
    *first, number = stockade.run(LOOK[language], language).value
    numbers = {number}
    for _ in range(5):
        for _ in range(3):
            assert stockade.run(LEAVE[language], language).ok
        # More than a worker keeps, so that they take every instance that was used.
        boxes = [stockade.Sandbox() for _ in range(10)]
        for box in boxes:
            *found, number = box.run(LOOK[language], language).value
            assert found == first
            numbers.add(number)
        for box in boxes:
            box.close()
    assert len(numbers) == 51


@pytest.mark.parametrize("language", LEAVE)
def test_a_restored_instance_equals_one_that_never_ran_in_every_byte(supervise, language):
    supervisor = supervise()
    with stockade.Sandbox() as box:
        assert box.run(LEAVE[language], language).ok
        (worker,) = children(supervisor)
        try:
            (used,) = guest_memories(worker)
        except PermissionError:
            pytest.skip("this host does not let a process read its grandchild's memory")
        assert CANARY in used

    def is_restored():
        memories = list(guest_memories(worker))
        return len(memories) == 2 and memories[0] == memories[1] and CANARY not in memories[0]

    wait_until(is_restored)


def test_fresh_sandboxes_take_next_to_no_page_faults(supervise):
    supervisor = supervise()
    stockade.run("1")
    (worker,) = children(supervisor)
    before = faults_of(worker)
    for _ in range(500):
        assert stockade.run("1 + 1").value == 2
    assert faults_of(worker) - before < 500 * 20


@pytest.mark.parametrize(
    ("code", "ending"),
    [
        ("big = b'x' * (50 << 20)", ("ok", False)),
        ("sum(range(10**12))", ("timeout", True)),
        ("while True: pass", ("timeout", False)),
        ("import os; os.abort()", ("error", True)),
    ],
)
def test_a_sandbox_that_grew_crashed_or_was_stopped_spoils_no_other(supervise, code, ending):
    supervise()
    first = stockade.run(LOOK["python"])
    result = stockade.run(code, timeout=1)
    assert (result.status, result.state_lost) == ending
    for _ in range(10):
        later = stockade.run(LOOK["python"])
        assert later.value[:-1] == first.value[:-1]
        assert later.usage.peak_memory_bytes == first.usage.peak_memory_bytes


def test_the_last_sandboxs_memory_limit_does_not_bind_a_fork(supervise):
    supervise()
    policy = {"limits": {"memory": "64MiB"}}
    with stockade.Sandbox(policy) as parent:
        assert parent.run("data = b'x' * (30 << 20)").ok
        for _ in range(3):
            with stockade.Sandbox(policy) as other:
                assert other.run("data = new Uint8Array(45 << 20); 0", "js").ok
                assert other.run("1").ok
            time.sleep(0.05)
            assert parent.fork().run("len(data)").value == 30 << 20


@pytest.mark.parametrize("way", ["blocking", "awaited", "adapted"])
def test_a_new_supervisor_takes_over_from_one_that_is_still_dying(way):
    script = """
        import asyncio, os, signal, stockade, sys
        from stockade._supervisor import current_supervisor
        from stockade.integrations._core import run_awaited
        calls = []
        tools = [stockade.Tool(lambda: calls.append(1), name="note")]
        async def awaited():
            async with stockade.AsyncSandbox(tools=tools) as box:
                return await box.run("note()")
        async def adapted():
            with stockade.Sandbox(tools=tools) as box:
                return await run_awaited(box, "note()", "python")
        for _ in range(10):
            assert stockade.run("1", tools=tools).ok
            os.kill(current_supervisor().pid, signal.SIGKILL)
            way = globals().get(sys.argv[1])
            assert (asyncio.run(way()) if way else stockade.run("note()", tools=tools)).ok
        print(len(calls))
    """
    assert run_script(script, way) == "10\n"


def test_an_open_that_was_not_waited_for_says_later_why_it_failed(supervise):
    supervisor = supervise()
    stockade.run("1")
    (worker,) = children(supervisor)
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: not os.path.exists(f"/proc/{worker}"))
    _, most = resource.prlimit(supervisor, resource.RLIMIT_AS)
    resource.prlimit(supervisor, resource.RLIMIT_AS, (1 << 30, most))
    with stockade.Sandbox() as box:
        for use in (lambda: box.run("1"), box.files.list, box.fork):
            with pytest.raises(stockade.TierUnavailable, match="ulimit"):
                use()


def test_a_sandbox_can_fork_or_close_straight_after_its_open(supervise):
    supervise()
    for _ in range(50):
        stockade.Sandbox().close()
        with stockade.Sandbox() as box, box.fork() as copy:
            assert copy.run("1 + 1").value == 2


def test_a_log_has_each_open_and_close_before_the_call_returns(supervise, tmp_path):
    supervise()
    log = tmp_path / "audit.jsonl"
    for count in range(1, 20):
        with stockade.Sandbox({"audit": {"path": log}}):
            assert log.read_text().count("sandbox.open") == count
        assert log.read_text().count("sandbox.close") == count
