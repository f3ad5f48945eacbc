"""An operator's kill, through `stockade top`."""

import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor


def test_an_operator_s_kill_ends_the_run_and_all_later_ones_but_no_neighbour(make_box, executable):
    box, neighbour = make_box({"limits": {"timeout": "10min"}}), make_box()
    assert neighbour.run("kept = 1").ok
    started = threading.Event()
    code = "import time\nprint('started', flush=True)\ntime.sleep(600)"
    with ThreadPoolExecutor() as pool:
        running = pool.submit(box.run, code, on_output=lambda *_: started.set())
        try:
            assert started.wait(100)
            subprocess.run([executable, "top", "--kill", box.events()[0]["sandbox"]], check=True)
            result = running.result(60)
        finally:
            box.cancel()

    assert (result.status, result.state_lost) == ("killed", True)
    assert "operator" in result.error.message
    assert box.run("1").status == "killed"
    assert [record["rule"] for record in box.events() if record["event"] == "kill"] == ["operator"]
    assert neighbour.run("kept").value == 1
