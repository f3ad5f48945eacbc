"""SandboxFusion's /run_code, called as verl does: with no header, so the key is in the path."""

import base64

import pytest

from tests.serving import KEY, wait_until

USUAL = {"compile_timeout": 10, "run_timeout": 10, "stdin": None, "memory_limit_MB": 1024}


@pytest.fixture(params=["wasm", "process"])
def either(serve, request):
    return serve("--tier", request.param)


def run_code(server, code, language="python", **fields):
    body = {**USUAL, "files": {}, "fetch_files": [], "code": code, "language": language, **fields}
    reply = server("POST", f"/key/{KEY}/run_code", body, key=None)
    assert reply.status == 200, reply.body
    return reply.json


def ending(answer):
    return answer["status"], answer["run_result"]["status"], answer["run_result"]["return_code"]


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "print(int(input()) * 2); 'a value is not printed'"),
        ("nodejs", "console.log(require('fs').readFileSync(0, 'utf8') * 2)"),
    ],
)
def test_a_script_succeeds(either, language, code):
    answer = run_code(either, code, language, stdin="21\n")
    assert 0 < answer["run_result"].pop("execution_time") < 10
    assert answer == {
        "status": "Success",
        "message": "",
        "compile_result": None,
        "run_result": {"status": "Finished", "return_code": 0, "stdout": "42\n", "stderr": ""},
        "executor_pod_name": None,
        "files": {},
    }


@pytest.mark.tiers("process", reason="it has bash")
def test_bash_runs(server):
    answer = run_code(server, "echo out; echo err >&2; exit 3", "bash")
    assert ending(answer) == ("Failed", "Finished", 3)
    assert (answer["run_result"]["stdout"], answer["run_result"]["stderr"]) == ("out\n", "err\n")


@pytest.mark.parametrize(
    ("code", "exit_code", "stderr"),
    [
        ("assert 1 == 2, 'wrong'", 1, "AssertionError: wrong"),
        ("def (", 1, "SyntaxError"),
        ("import sys; sys.exit(3)", 3, ""),
        ("x = bytearray(100 << 20)", 137, "MemoryError"),
    ],
)
def test_a_failure_is_told_as_a_process_would(either, code, exit_code, stderr):
    answer = run_code(either, code, memory_limit_MB=64)
    assert ending(answer) == ("Failed", "Finished", exit_code)
    assert (
        stderr in answer["run_result"]["stderr"] if stderr else not answer["run_result"]["stderr"]
    )


def test_a_time_out_keeps_the_output(either):
    answer = run_code(either, "print('so far')\nwhile True: pass", run_timeout=0.5)
    assert ending(answer) == ("Failed", "TimeLimitExceeded", None)
    assert answer["run_result"]["stdout"] == "so far\n"


def test_files_go_in_and_come_out(either):
    files = {"in/data": base64.b64encode(b"\0\xff").decode(), "skipped": None}
    code = "open('out', 'wb').write(open('in/data', 'rb').read() * 2)"
    answer = run_code(either, code, files=files, fetch_files=["out", "absent", "in", "skipped"])
    assert answer["files"] == {"out": base64.b64encode(b"\0\xff" * 2).decode()}


def test_what_is_not_the_codes_fault_is_a_sandbox_error(serve, background):
    server = serve(policy={"tiers": ["wasm"]})
    for language in ("cpp", "bash"):
        answer = run_code(server, "1", language)
        assert (answer["status"], answer["run_result"]) == ("SandboxError", None)
        assert "python" in answer["message"]
    running = background(run_code, server, "while True: pass")
    (box,) = wait_until(lambda: [one for one in server.sandboxes() if one["state"] == "running"])
    server("POST", f"/v1/sandboxes/{box['id']}/kill")
    assert ending(running.result()) == ("SandboxError", "Error", None)
    assert server("POST", "/run_code", {"code": "1"}).status == 400


@pytest.mark.tiers("process", reason="it has threads and processes")
@pytest.mark.parametrize(
    "code",
    [
        "import threading as t; t.Timer(0.1, print, ['ok']).start()",
        "import os; os.write(1, b'ok\\n'); os._exit(0)",
        "import os.path; print('ok' if os.path.isfile(__file__) else 'no')",
        "import multiprocessing as m\ndef f(x): return x\nprint(m.Pool(1).apply(f, ['ok']))",
    ],
)
def test_on_linux_a_script_is_a_process_of_its_own(server, code):
    assert run_code(server, code)["run_result"]["stdout"] == "ok\n"


def test_a_script_ends_as_its_process_would(either):
    code = "import atexit; atexit.register(print, 'bye'); f = open('out', 'w'); f.write('abc')"
    answer = run_code(either, code, fetch_files=["out"])
    assert (answer["run_result"]["stdout"], answer["files"]) == ("bye\n", {"out": "YWJj"})
