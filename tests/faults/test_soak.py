"""Half an hour of mixed work, well and ill behaved, on one supervisor."""

import gc
import os
import random
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import stockade
from tests.conformance.support import descendants, descriptors_of, memory_of, own_supervisor
from tests.faults.ledger import CALLS, Ledger
from tests.network.servers import Site

SECONDS = int(os.environ.get("STOCKADE_SOAK_SECONDS", "1800"))
ROUNDS = 30


def calls_tools(box, world):
    assert world.ledger.call_eight(box, world.chance.choice([*CALLS])).value == 8


def times_out(box, world):
    assert box.run("import time; time.sleep(9)", timeout=0.05).status == "timeout"


def is_cancelled(box, world):
    code = "import time; print(flush=True); time.sleep(9)"
    cancel = threading.Thread(target=box.cancel)
    result = box.run(code, on_output=lambda *_: cancel.ident or cancel.start())
    cancel.join()
    assert result.status == "cancelled"


def meets_a_limit(box, world):
    assert box.run("len(b'x' * 2**28)").status == "limit"
    assert box.run("print('x' * 2**21)").dropped_bytes > 0


def moves_files(box, world):
    data = world.chance.randbytes(1 << 18)
    box.files.write("file", data)
    assert box.run("import shutil; shutil.move('file', '/tmp/file')").ok
    assert box.files.read("/tmp/file") == data
    assert box.run("open('/data/file').read()").value == "there"


def uses_the_network(box, world):
    code = "import urllib.request; urllib.request.urlopen(url).status"
    assert box.run(code, inputs={"url": f"http://127.0.0.1:{world.site.port}/"}).value == 200
    assert box.run(code, inputs={"url": "http://denied.test/"}).status == "denied"


def forks(box, world):
    assert box.run("x = 7").ok
    with box.fork() as child:
        assert child.run("x").value == 7


def moves_to_linux(box, world):
    assert box.run("echo $((6 * 7))", "shell").stdout == "42\n"
    process = box.start(["sleep", "60"])
    process.kill()
    process.wait()
    box.reset()


WORK = [calls_tools, times_out, is_cancelled, meets_a_limit, moves_files, uses_the_network, forks]


class World:
    def __init__(self, folder, site):
        self.ledger, self.site, self.chance = Ledger(folder), site, random.Random(1)
        (folder / "data").mkdir()
        (folder / "data/file").write_text("there")
        self.policy = self.ledger.policy | {
            "limits": {"memory": "128MiB"},
            "mounts": [{"host": folder / "data", "guest": "/data"}],
            "network": {"allow": [f"127.0.0.1:{site.port}"]},
        }

    def open(self, **options):
        return stockade.Sandbox(self.policy, tools=[self.ledger.act], **options)

    def work_until(self, end, lasting):
        count = 0
        while time.monotonic() < end:
            with self.open() as fresh:
                for work in self.chance.sample([*WORK, moves_to_linux], 3):
                    work(fresh, self)
            self.chance.choice(WORK)(lasting, self)
            count += 1
            time.sleep(0.2)
        return count


def measure():
    time.sleep(2)  # For what is being closed.
    gc.collect()
    pids = {os.getpid(), own_supervisor(), *descendants(own_supervisor())}
    return sum(map(descriptors_of, pids)), sum(map(memory_of, pids)) >> 20


@pytest.mark.slow
@pytest.mark.tiers("process", reason="it starts in WASM, and moves there")
@pytest.mark.timeout(SECONDS + 600)
def test_memory_and_descriptors_stay_level(tier, tmp_path, executable):
    samples, sandboxes = [], 0
    with Site() as site, ThreadPoolExecutor() as threads:
        world = World(tmp_path, site)
        with world.open(tier="wasm") as one, world.open(tier="process") as other:
            for _ in range(ROUNDS):
                ends = [time.monotonic() + SECONDS / ROUNDS] * 2
                sandboxes += sum(threads.map(world.work_until, ends, [one, other]))
                site.requests.clear()
                samples.append(measure())
    print(f"{sandboxes} sandboxes, {world.ledger.check(executable)} calls; {samples}")

    # The first third warms up caches and allocators.
    middle, last = (
        [statistics.median(column) for column in zip(*third, strict=True)]
        for third in (samples[10:20], samples[20:])
    )
    assert last[0] <= middle[0] + 5  # Idle workers come and go.
    assert last[1] <= middle[1] * 1.05
