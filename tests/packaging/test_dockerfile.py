"""The server's image, built and run by a real engine, on a base made of Debian's packages."""

import io
import json
import sys
import tarfile
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.runtimes import docker, roots
from tests.serving import KEY, wait_until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]

ROOT = Path(__file__).parents[2]
CLIENT = """
import os, stockade
def half(): return 21
with stockade.Sandbox(url="http://127.0.0.1:8700", tools=[half]) as box:
    print("user", os.getuid(), "got", box.run("half() * 2").value)
"""


@pytest.fixture
def context(call, tmp_path):
    wheel = ["wheel", "--no-build-isolation", "--no-deps", "--wheel-dir", tmp_path / "dist", ROOT]
    call(sys.executable, "-m", "pip", *wheel)
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.add(ROOT / "Dockerfile", "Dockerfile")
        archive.add(tmp_path / "dist", "dist")
    return packed.getvalue()


@pytest.mark.tiers("docker", reason="it needs an engine")
def test_the_image_serves_without_root_and_stops_in_good_order(context):
    with docker.start() as engine:
        base = roots.tarball(roots.python_with_pip()).read_bytes()
        engine.call("POST", "/images/create?fromSrc=-&repo=localhost/base", base)
        arguments = quote(json.dumps({"BASE": "localhost/base"}))
        built = engine.call(
            "POST", f"/build?t=localhost/server&networkmode=none&buildargs={arguments}", context
        )
        assert b"Successfully tagged" in built, built.decode()

        settings = {
            "Image": "localhost/server",
            "Env": [f"STOCKADE_API_KEY={KEY}"],
            "Healthcheck": {"Interval": 10**9},
            "HostConfig": {"NetworkMode": "none", "ReadonlyRootfs": True, "CapDrop": ["ALL"]},
        }
        container = f"/containers/{engine.call('POST', '/containers/create', settings)['Id']}"
        engine.call("POST", f"{container}/start")

        def state():
            return engine.call("GET", f"{container}/json")["State"]

        wait_until(lambda: state()["Health"]["Status"] == "healthy" or not state()["Running"], 100)
        assert state()["Running"], engine.call("GET", f"{container}/logs?stdout=1&stderr=1")
        command = {"Cmd": ["python3", "-c", CLIENT], "AttachStdout": True, "AttachStderr": True}
        client = engine.call("POST", f"{container}/exec", command)["Id"]
        assert b"user 10001 got 42" in engine.call("POST", f"/exec/{client}/start", {"Tty": False})

        engine.call("POST", f"{container}/stop?t=60")
        assert state()["ExitCode"] == 0
        assert b'"sandbox.close"' in engine.call(
            "GET", f"{container}/archive?path=/var/lib/stockade/serve.jsonl"
        )
