"""The blocks that need Docker, gVisor or a micro-VM."""

from xml.etree import ElementTree

import pytest

from tests.conformance.support import read_log
from tests.manual.blocks import shown
from tests.runtimes import debian, docker, roots
from tests.serving import wait_until


def needs(tier):
    return pytest.mark.tiers(tier, reason="the block names it")


@pytest.fixture(autouse=True)
def with_runtimes(reader):
    reader.take_runtimes()


@needs("gvisor")
def test_running_on_gvisor(reader):
    [command] = shown("gvisor-tier.md", "stockade run").commands
    assert reader.type(command) == "42\n"


@needs("gvisor")
def test_moving_to_gvisor(reader):
    reader.adopt(shown("tiers.md", "tiers =").text)
    assert reader.result("1")["tier"] == "wasm"
    assert reader.result("true", "-l", "shell")["tier"] == "gvisor"


@needs("gvisor")
def test_comparing_two_tiers(reader):
    _, command = shown("cli.md", "stockade bench").commands
    reader.save("policy.toml", "limits.timeout = 300")
    reader.type(command)
    labels = "".join(ElementTree.fromstring(reader.load("tiers.svg")).itertext())
    assert ("process" in labels, "gvisor" in labels, "wasm" in labels) == (True, True, False)


@needs("microvm")
def test_running_in_a_micro_vm(reader):
    build, run = shown("microvm-tier.md", "stockade image build").commands
    reader.type(build)
    assert reader.type(run) == "42\n"


@needs("docker")
def test_choosing_the_engines_runtime(reader):
    reader.adopt(shown("policy.md", "[docker]").text)
    assert reader.result("1")["tier"] == "wasm"
    assert reader.result("true", "-l", "shell", "--tier", "docker", "--audit", "log")["ok"]
    assert {"container", "gvisor"} <= {*read_log("log")[0]["controls"]}


@needs("docker")
def test_an_engines_image_and_pruning_what_was_derived(reader):
    """The engine is its own, since other tests would miss their images."""
    reader.variables["XDG_CACHE_HOME"] = None
    packages = ("docker.io", "containerd", "runc", "tini", "libdevmapper1.02.1")  # The engine's.
    (reader.bin / "docker").symlink_to(debian.unpack("docker", *packages) / "usr/bin/docker")
    with docker.start() as engine:
        reader.variables["DOCKER_HOST"] = engine.address
        root = roots.tarball(roots.python()).read_bytes()
        engine.call("POST", "/images/create?fromSrc=-&repo=python:3.13-slim", root)
        reader.adopt(shown("docker-tier.md", "[docker]").text)
        result = reader.result("open('/etc/os-release').read()")
        assert (result["tier"], result["value"]) == ("docker", "ID=python\n")

        images, prune = shown("docker-tier.md", "docker image prune").commands
        assert len(reader.type(images).splitlines()) > 1
        wait_until(lambda: not engine.call("GET", "/containers/json?all=1"))
        reader.type(prune, given="y\n")
        left = [image["RepoTags"] for image in engine.call("GET", "/images/json")]
        assert left == [["python:3.13-slim"]]
