"""A real cluster of two nodes, one of which dies.

Ray tries a public address whatever it is told, and stops processes by their name. So the first test
runs the others again, in network, mount and PID namespaces with which the whole cluster ends.
"""

import asyncio
import json
import os
import secrets
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest

import stockade
from tests.serving import wait_until

IS_INSIDE = "STOCKADE_TEST_CLUSTER" in os.environ
inside = pytest.mark.skipif(not IS_INSIDE, reason="test_the_cluster runs it, in namespaces")
pytestmark = pytest.mark.timeout(900)

ADDRESS = "127.0.0.1:6379"
START = [Path(sys.executable).with_name("ray"), "start", "--num-cpus=2", "--disable-usage-stats"]
START += ["--node-ip-address=127.0.0.1", "--object-store-memory=100000000"]
OWN_PROCESSES = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
TOOLS = """
import os, time

def pay(job: int) -> None:
    with open("payments", "a") as payments:
        print(job, file=payments)
    while not os.path.exists("released"):
        time.sleep(0.05)
"""


@pytest.mark.skipif(IS_INSIDE, reason="this is its inside")
def test_the_cluster():
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    inner = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "--tier=wasm",
        "--tb=short",
        "--show-capture=no",
        __file__,
    ]
    done = subprocess.run(
        [*OWN_PROCESSES, "--net", *user, *inner],
        env={**os.environ, "STOCKADE_TEST_CLUSTER": "1"},
        capture_output=True,
        text=True,
    )
    assert "3 passed" in done.stdout, done.stdout[-8000:] + done.stderr[-3000:]


@pytest.fixture(scope="module")
def second_node():
    """Killing this process ends the whole node at once, as a power cut would."""
    assert Path("/proc/self/net/route").read_text().count("\n") <= 1, "this network is not new"
    subprocess.run("PATH=$PATH:/usr/sbin:/sbin ip link set lo up", shell=True, check=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, "token").write_text(secrets.token_hex())
        os.environ.update(
            RAY_AUTH_MODE="token",
            RAY_AUTH_TOKEN_PATH=f"{folder}/token",
            RAY_USAGE_STATS_ENABLED="0",
        )
        head = ["--head", "--include-dashboard=false", f"--temp-dir={folder}"]
        subprocess.run([*START, *head], check=True, stdout=subprocess.DEVNULL)
        joining = [f"--address={ADDRESS}", '--resources={"second": 1}', "--block"]
        with subprocess.Popen(
            [*OWN_PROCESSES, *START, *joining], stdout=subprocess.DEVNULL
        ) as node:
            import ray

            ray.init(ADDRESS)
            wait_until(lambda: "second" in ray.cluster_resources(), 200)
            yield node
            ray.shutdown()
            node.kill()


def supervisors():
    """By the PID namespace, and so the node, that each is in."""
    found = Counter()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cmdline").read_bytes().endswith(b"\0supervise\0"):
                found[os.readlink(process / "ns/pid")] += 1
        except OSError:
            continue
    return found


@inside
def test_a_pool_spreads_sandboxes_that_work_like_any_other(second_node):
    from stockade.integrations.ray import Pool

    def where() -> int:
        return os.getpid()

    async def use_async(pool):
        async with pool.async_sandbox() as box:
            return (await box.run("6 * 7", "js")).value

    with Pool() as pool:
        assert pool.cpus == 4
        policy = {"tools": {"where": {"max_calls": 1, "approval": True}}}
        boxes = [pool.sandbox(policy, tools=[where], approve=lambda call: True) for _ in range(4)]
        assert sorted(supervisors().values()) == [1, 1]
        for number, box in enumerate(boxes):
            box.files.write("data", data := os.urandom(3_000_000))
            assert box.run("n, where()", inputs={"n": 2**70 + number}).value == (
                2**70 + number,
                os.getpid(),
            )
            assert (box.run("where()").status, box.files.read("data") == data) == ("denied", True)
        assert (pool.run("input()", stdin="hi").value, asyncio.run(use_async(pool))) == ("hi", 42)
        with pytest.raises(stockade.PolicyError, match="did you mean"):
            pool.sandbox({"limit": {}})
    with pytest.raises(stockade.StockadeError, match="the pool was closed"):
        boxes[0].run("1")
    wait_until(lambda: not supervisors())
    with (
        Pool(resource="gpu-box") as pool,
        pytest.raises(stockade.StockadeError, match="no live node"),
    ):
        pool.sandbox()


def start_batch(folder, jobs, *options):
    (folder / "jobs").write_text("".join(json.dumps(job) + "\n" for job in jobs))
    (folder / "tools.py").write_text(TOOLS)
    command = [
        "batch",
        "jobs",
        "--ray",
        ADDRESS,
        "--tools",
        "tools.py",
        "--out",
        "results",
        *options,
    ]
    return subprocess.Popen([sys.executable, "-m", "stockade", *command], cwd=folder)


def read_results(folder):
    return [json.loads(line) for line in (folder / "results").read_text().splitlines()]


@inside
def test_a_batch_gives_the_lines_that_it_gives_on_one_machine(second_node, tmp_path):
    jobs = [
        {"id": 1, "code": "print(input()); n, b'x'", "stdin": "é", "inputs": {"n": 1.5}},
        {"id": 2, "code": "throw new Error('no')", "language": "js"},
        {"id": 3, "code": "1", "language": "cobol"},
    ]
    assert start_batch(tmp_path, jobs).wait() == 1
    here = subprocess.run(
        [sys.executable, "-m", "stockade", "batch", "jobs"], cwd=tmp_path, capture_output=True
    )
    on_ray, on_one = (
        {line["id"]: {**line, "usage": None} for line in lines}
        for lines in (read_results(tmp_path), map(json.loads, here.stdout.splitlines()))
    )
    assert on_ray == on_one and len(on_ray) == 3


@inside
def test_a_node_dies_in_mid_batch(second_node, tmp_path):
    """Each node is busy with six jobs. Seven in all have paid, and the others done nothing."""
    (tmp_path / "signals").mkdir()
    waiting = "import os, time\nwhile not os.listdir('/signals'): time.sleep(0.05)\n"
    jobs = [{"id": n, "code": f"pay({n}); {n}"} for n in range(7)]
    jobs += [{"id": n, "code": waiting + str(n)} for n in range(7, 40)]
    options = ["--jobs=12", "--timeout=10min", "--mount=signals:/signals", "--audit=log"]
    batch = start_batch(tmp_path, jobs, *options)
    payments, log = tmp_path / "payments", tmp_path / "log"
    wait_until(lambda: payments.exists() and len(payments.read_text().split()) == 7, 200)
    wait_until(lambda: log.read_text().count('"run.start"') == 12)

    second_node.kill()
    wait_until(lambda: len(supervisors()) == 1)
    (tmp_path / "released").touch()
    (tmp_path / "signals/go").touch()
    assert batch.wait() == 1

    results = read_results(tmp_path)
    assert sorted(result["id"] for result in results) == list(range(40))
    lost = [result for result in results if result["status"] != "ok"]
    assert 0 < len(lost) < 7
    for result in lost:
        assert (result["status"], result["error"]["type"]) == ("lost", "NodeLost")
        assert result["tool_calls"] == [
            {"tool": "pay", "arguments": {"job": result["id"]}, "outcome": "unknown"}
        ]
    assert all(result["value"] == result["id"] for result in results if result["ok"])
    assert log.read_text().count('"run.start"') == 40 + 6 - len(lost), (
        "the dead node's others ran again"
    )

    assert start_batch(tmp_path, jobs, *options).wait() == 1
    assert (read_results(tmp_path), sorted(payments.read_text().split())) == (
        results,
        list("0123456"),
    )
