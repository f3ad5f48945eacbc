"""Background processes: Sandbox.start."""

import asyncio
import random
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePath

import pytest

import stockade

pytestmark = pytest.mark.tiers("linux", reason="WASM has no processes")

SERVER = """
import http.server
server = http.server.HTTPServer(("127.0.0.1", 8000), http.server.SimpleHTTPRequestHandler)
print("listening", flush=True)
server.serve_forever()
"""


def test_a_process_is_written_to_read_from_and_waited_for(box):
    process = box.start('while read -r line; do echo "<$line>"; done; echo bye >&2; exit 3')
    process.write("héllo\n")
    first = process.read()
    assert (first.decode(), first.stream, first.dropped_bytes) == ("<héllo>\n", "stdout", 0)
    process.write(end=True)
    assert [(output.stream, output) for output in process] == [("stderr", b"bye\n")]
    assert (process.wait(), process.wait(), process.read()) == (3, 3, b"")


def test_a_list_of_arguments_meets_no_shell_and_is_logged(box):
    words = ["printf", "%s|", "$HOME", "a b", "", "*", PurePath("/p")]
    assert b"".join(box.start(words)) == b"$HOME|a b||*|/p|"
    (record,) = [record for record in box.events() if record["event"] == "process.start"]
    assert record["command"] == list(map(str, words))


def test_large_binary_data_passes_unchanged(make_box):
    data = random.Random(1).randbytes(3_000_001)
    process = make_box({"limits": {"output": "4MB"}}).start(["cat"])
    process.write(data, end=True)
    assert b"".join(process) == data


def test_unread_output_is_bounded_and_the_loss_is_counted(make_box):
    process = make_box({"limits": {"output": "10kB"}}).start("head -c 5000000 /dev/zero; echo end")
    assert process.wait(30) == 0
    outputs = list(process)
    assert sum(len(output) + output.dropped_bytes for output in outputs) == 5_000_004
    assert sum(map(len, outputs)) < 200_000
    assert b"".join(outputs).endswith(b"end\n")


def test_a_time_out_loses_nothing_and_leaves_the_process_alive(box):
    process = box.start(["head", "-n1"])
    for wait in (process.read, process.read, process.wait):
        with pytest.raises(TimeoutError, match=r"within 0\.05 seconds"):
            wait(0.05)
    process.write("late\n")
    assert (process.read(30), process.wait(30)) == (b"late\n", 0)


def test_a_write_that_is_never_taken_times_out_and_blocks_nothing_else(box):
    process = box.start(["sleep", "600"])
    with pytest.raises(TimeoutError, match="input"):
        process.write(bytes(3 << 20), timeout=0.2)
    box.files.write("f", "x")
    process.kill()
    assert process.wait(30) == 128 + signal.SIGKILL
    with pytest.raises(stockade.StockadeError):
        process.write("more", timeout=30)


def test_a_signal_reaches_the_whole_group(box):
    process = box.start("trap 'wait; exit 7' TERM; (echo ready; exec sleep 600) & wait")
    assert process.read(30) == b"ready\n"
    process.kill(signal.SIGTERM)
    assert process.wait(30) == 7
    process.kill()


def test_a_server_outlasts_runs_and_their_time_outs(make_box, slowdown):
    box = make_box({"limits": {"timeout": f"{3 * slowdown}s"}})
    box.files.write("page.txt", "served")
    fetch = "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/page.txt').read()"
    with box.start(["python3", "-c", SERVER]) as server:
        assert server.read(30).startswith(b"listening")
        assert box.run("sleep 600", "shell", timeout=0.2).status == "timeout"
        assert box.run(fetch).value == b"served"
    assert server.wait(30) == 128 + signal.SIGKILL
    assert box.run(fetch).error.type == "URLError"


@pytest.mark.parametrize("ending", ["reset", "close"])
def test_a_process_ends_with_its_sandbox_and_its_waiters_are_told(box, ending):
    with box.start(["sleep", "600"]) as process, ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(process.wait)
        getattr(box, ending)()
        with pytest.raises(stockade.StockadeError, match=ending):
            waiting.result(30)


def test_an_old_handle_never_reaches_a_new_process(box):
    old = box.start(["cat"])
    box.reset()
    new = box.start(["cat"])
    old.kill()
    new.write("alive")
    assert new.read(30) == b"alive"


def test_threads_that_share_a_process_get_each_byte_once(box):
    process = box.start("for i in $(seq 2000); do echo $i; done")
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda _: b"".join(process), range(4)))
    assert sorted(b"".join(parts)) == sorted(b"".join(b"%d\n" % i for i in range(1, 2001)))


@pytest.mark.parametrize("command", ["", " ", [], [""], "a\0b", ["echo", "a\0"], "\ud800"])
def test_a_malformed_command_is_refused(box, command):
    with pytest.raises(stockade.InvalidInput, match="command"):
        box.start(command)


def test_other_bad_arguments_are_named(box):
    for command in (None, b"ls", ["sleep", 1]):
        with pytest.raises(TypeError, match="must be a str"):
            box.start(command)
    with pytest.raises(stockade.InvalidInput, match="1MiB"):
        box.start("#" * (2 << 20))
    process = box.start(["cat"])
    with pytest.raises(stockade.InvalidInput, match="timeout"):
        process.read(float("nan"))
    with pytest.raises(stockade.InvalidInput, match="signal"):
        process.kill(0)


def test_a_missing_program_is_named(box):
    process = box.start("no-such-program")
    assert b"no-such-program" in b"".join(process)
    assert process.wait(30) == 127


def test_the_async_twin(tier):
    async def main():
        async with stockade.AsyncSandbox(tier=tier) as box:
            process = await box.start(["cat"])
            with pytest.raises(TimeoutError, match="printed nothing"):
                await process.read(0.05)
            reading = asyncio.create_task(process.read())
            await asyncio.sleep(0)
            reading.cancel()
            await process.write("kept", end=True)
            assert [output async for output in process] == [b"kept"]
            assert await process.wait() == 0
            async with await box.start("sleep 600") as sleeper:
                pass
            assert await sleeper.wait(30) == 128 + signal.SIGKILL

    asyncio.run(main())
