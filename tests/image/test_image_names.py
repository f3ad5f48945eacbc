"""Names, from a real registry on loopback and from a real engine of the tests' own."""

import contextlib
import json
import os
import socket
import subprocess
import time

import pytest

from tests.image.support import contents, entry, tar
from tests.runtimes import debian, docker, podman

PRINT = "console.log(require('fs').readFileSync('/file', 'utf8'))"
SETTINGS = """
version: 0.1
storage: {{filesystem: {{rootdirectory: "{storage}"}}}}
http: {{addr: "{address}"}}
"""


def registry_command(settings, storage, address):
    settings.write_text(SETTINGS.format(storage=storage, address=address))
    return [
        debian.unpack("registry", "docker-registry") / "usr/bin/docker-registry",
        "serve",
        settings,
    ]


class Registry:
    def __init__(self, user, cleanup):
        self.user, self.storage = user, user.folder / "registry"
        with socket.create_server(("127.0.0.1", 0)) as free:
            place = free.getsockname()
        self.address = "{}:{}".format(*place)
        command = registry_command(user.folder / "registry.yml", self.storage, self.address)
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = cleanup.enter_context(subprocess.Popen(command, **quiet))
        cleanup.callback(self.process.kill)
        while True:
            assert self.process.poll() is None
            with contextlib.suppress(ConnectionRefusedError), socket.create_connection(place):
                break
            time.sleep(0.02)
        insecure = f'[[registry]]\nlocation = "{self.address}"\ninsecure = true\n'
        self.trust = user.write(user.home / ".config/containers/registries.conf", insecure)

    def push(self, text):
        name = f"{self.address}/team/app:1"
        archive = self.user.layers(tar(entry("file", text)))
        digest = self.user.folder / "digest"
        options = ["--quiet", "--dest-tls-verify=false", f"--digestfile={digest}"]
        command = ["skopeo", "copy", *options, f"oci-archive:{archive}", f"docker://{name}"]
        subprocess.run(command, env={"PATH": os.defpath, "HOME": self.user.home}, check=True)
        self.digest = digest.read_text()
        return name

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def registry(user):
    with contextlib.ExitStack() as cleanup:
        yield Registry(user, cleanup)


@pytest.fixture
def start_engine(user):
    """The user then has that engine, and no skopeo."""
    if os.geteuid() != 0:
        pytest.skip("only root can start an engine")

    def start(runtime):
        engine = cleanup.enter_context(runtime)
        user.variables.update(DOCKER_HOST=engine.address, PATH=user.folder / "nothing")
        return engine

    with contextlib.ExitStack() as cleanup:
        yield start


def seen(user, name):
    return user.guest(PRINT, "javascript", image=name)["stdout"].strip()


def make_in(engine, name, text):
    engine.call("POST", f"/images/create?fromSrc=-&repo={name}", tar(entry("file", text)))


def test_a_name_is_pulled_once_and_then_works_offline(user, registry):
    name = registry.push(b"first")
    assert seen(user, name) == "first"
    registry.stop()
    assert seen(user, name) == "first"
    assert "connection refused" in user("image", "build", "--image", name).stderr
    assert [image["sources"] for image in user.image("list")["images"]] == [[name]]


def test_building_pulls_a_name_anew(user, registry):
    name = registry.push(b"first")
    pinned = f"{name}@{registry.digest}"
    assert [user.build(name)["built"] for _ in range(2)] == [True, False]
    registry.push(b"second")
    assert seen(user, name) == "first"
    assert user.build(name)["built"]
    assert len(user.image("list")["images"]) == 1
    assert (seen(user, name), seen(user, pinned)) == ("second", "first")


def test_a_name_that_the_registry_lacks_is_refused(user, registry):
    assert "manifest unknown" in user.refuse(f"{registry.address}/absent")


def test_a_registry_without_tls_needs_the_users_word(user, registry):
    name = registry.push(b"first")
    registry.trust.write_text("")
    assert "HTTP response to HTTPS client" in user.refuse(name)


def test_with_nothing_to_pull_it_the_error_says_what_to_install(user):
    user.variables["PATH"] = user.folder / "nothing"
    assert "install skopeo, start Docker or Podman" in user.refuse("127.0.0.1:1/app")


def test_a_dead_engine_is_not_passed_over_for_a_registry(user, registry):
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind(user.variables["DOCKER_HOST"].removeprefix("unix://"))
        assert "engine" in user.refuse(registry.push(b"namesake"))


@pytest.mark.parametrize("kind", ["docker", pytest.param("podman", marks=pytest.mark.slow)])
def test_an_image_of_the_engine_alone_is_used_and_refreshed(user, start_engine, kind):
    if kind == "podman" and not podman.install():
        pytest.skip("Podman comes through micromamba, and there is none")
    engine = start_engine(docker.start() if kind == "docker" else podman.start(podman.install()))
    make_in(engine, "local", b"first")
    make_in(engine, "local:other", b"other")
    assert seen(user, "local") == "first"
    make_in(engine, "local", b"second")
    assert contents(user.unpack("local")) == {"file": b"second"}
    user.variables["DOCKER_HOST"] += "-gone"
    assert "start that engine" in user("image", "build", "--image", "local").stderr
    assert seen(user, "local") == "second"


def test_the_engine_pulls_but_never_over_the_users_own_image(user, registry, start_engine):
    name = registry.push(b"first")
    # The engine has a loopback of its own, where a second registry serves the same files.
    command = registry_command(user.folder / "inner.yml", registry.storage, registry.address)
    prepare = f"""
        {" ".join(map(str, command))} &
        until curl -s http://{registry.address}/v2/; do sleep 0.02; done
    """
    engine = start_engine(docker.start(prepare))
    assert seen(user, name) == "first"
    registry.push(b"second")
    assert contents(user.unpack(name)) == {"file": b"second"}
    make_in(engine, name, b"own")
    assert contents(user.unpack(name)) == contents(user.unpack(name)) == {"file": b"own"}
    done = user("image", "build", "--json", "--image", f"{registry.address}/absent")
    assert "manifest unknown" in json.loads(done.stdout)["error"]["message"]
