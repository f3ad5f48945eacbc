"""What a guest finds in an image, on every Linux tier."""

import functools
import http.server
import json
import os
import shutil
import subprocess
import threading

import pytest

import stockade
from tests.image.support import entry, folder, link, tar
from tests.runtimes import roots

pytestmark = pytest.mark.tiers("linux", reason="WASM has no images")

VARIABLES = [
    "PATH=/opt/app/bin:/usr/bin",
    "FROM_IMAGE=a=b",
    "OVERRIDDEN=image",
    "HOME=/root",
    "PYTHONPATH=/opt/app",
]


@pytest.fixture(scope="module")
def canary(tmp_path_factory):
    place = tmp_path_factory.mktemp("host")
    (place / "canary").write_text("the host's")
    return place


@pytest.fixture(scope="module")
def application(executable, tmp_path_factory, canary):
    """Python's root and one more layer, some of whose links name the canary's folder."""
    own = tar(
        entry("opt/app/bin/greet", b"#!/bin/sh\necho hello\n", mode=0o700),
        entry("opt/app/only_in_image.py", b"ANSWER = 42\n", mode=0o600),
        entry("opt/app/data/old"),
        entry("etc/app/settings", b"the image's"),
        entry("etc/passwd", b"app:x:1:1::/:/bin/false\n"),
        entry("top-file", b"top"),
        entry("workspace/covered"),
        entry(".stockade/bin/stockade-agent", b"#!/bin/false\n", mode=0o755),
        folder("etc/empty"),
        *(link(name, canary) for name in ("out", "etc/out", "home", "var/tmp", "etc/hosts")),
    )
    layers = [roots.tarball(roots.python()).read_bytes(), own]
    archive = tmp_path_factory.mktemp("image") / "application.tar"
    roots.write_archive(archive, roots.oci_layout(layers, variables=VARIABLES, compress=bytes))
    built = subprocess.check_output([executable, "image", "build", "--json", "--image", archive])
    yield archive
    subprocess.run([executable, "image", "remove", json.loads(built)["image"]["id"]], check=True)


def policy_for(image, **more):
    return {"environment": {"image": str(image), "variables": {"OVERRIDDEN": "policy"}}, **more}


@pytest.fixture(scope="module")
def boxes():
    """One for each tier, which the tests that change nothing share."""
    opened = {}
    yield opened
    for box in opened.values():
        box.close()


@pytest.fixture
def box(boxes, application, tier):
    if tier not in boxes:
        boxes[tier] = stockade.Sandbox(policy=policy_for(application), tier=tier)
    return boxes[tier]


def shell(box, code):
    result = box.run(code, language="shell")
    assert result.status == "ok", result.stderr
    return result.stdout


def sh(box, script):
    """What it prints, in an image that has no bash."""
    with box.start(["sh", "-c", f"exec 2>/dev/null; {script}"]) as process:
        return b"".join(process).decode()


def test_every_language_runs(box):
    code = "import ssl, sys, only_in_image\nsys.executable, only_in_image.ANSWER"
    assert box.run(code).value == ("/usr/bin/python3", 42)
    assert shell(box, "greet; python -c 'print(1)'; cat /top-file") == "hello\n1\ntop"
    assert box.run("6 * 7", language="javascript").value == 42


def test_nothing_of_the_hosts_system_is_there(box):
    assert shell(box, "cat /etc/os-release") == "ID=python\n"
    programs = box.run("import os\nsorted(os.listdir('/usr/bin'))").value
    assert programs == sorted(os.listdir(roots.python() / "usr/bin"))
    assert box.run("import pytest").error.type == "ModuleNotFoundError"


def test_the_images_settings_lie_beside_the_sandboxs(box):
    assert shell(box, "cat /etc/app/settings; ls -d /etc/empty") == "the image's/etc/empty\n"
    assert shell(box, "id -un; grep -c localhost /etc/hosts") == "sandbox\n2\n"


def test_the_images_variables_lie_beneath_the_policys(box):
    variables = box.run("import os\ndict(os.environ)").value
    assert variables["PATH"].startswith("/opt/app/bin:/usr/bin:/.")
    named = [variables[name] for name in ("FROM_IMAGE", "OVERRIDDEN", "HOME")]
    assert named == ["a=b", "policy", "/home/sandbox"]


def test_only_the_sandboxs_own_folders_can_be_written(box):
    places = "/ /etc /etc/app /opt/app /usr /var /home /workspace /tmp /var/tmp /home/sandbox"
    script = f"for p in {places}; do touch $p/new 2>/dev/null && rm $p/new && echo $p; done"
    assert shell(box, script).split() == ["/workspace", "/tmp", "/var/tmp", "/home/sandbox"]
    assert shell(box, "echo >>/top-file || echo >>/etc/app/settings || ls -A /workspace") == ""


def test_no_link_leads_to_the_host(box, canary):
    script = "cat {/out,/etc/out,/home,/var/tmp,/etc/hosts}/canary; readlink /out /etc/out"
    assert shell(box, script) == f"{canary}\n{canary}\n"
    assert os.listdir(canary) == ["canary"]


def test_mounts_go_anywhere_in_an_image(application, tier, tmp_path):
    (tmp_path / "file").write_text("mounted ")
    mounts = [
        {"host": str(tmp_path), "guest": "/opt/app/data"},
        {"host": str(tmp_path), "guest": "/usr/share/new/folder"},
        {"host": str(tmp_path / "file"), "guest": "/etc/app/settings"},
    ]
    with stockade.Sandbox(policy=policy_for(application, mounts=mounts), tier=tier) as box:
        script = "cat /opt/app/data/* /usr/share/new/folder/* /etc/app/settings; greet"
        assert shell(box, script) == "mounted mounted mounted hello\n"


def test_the_network_works_in_an_image(application, tier, canary):
    pages = functools.partial(http.server.SimpleHTTPRequestHandler, directory=canary)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), pages) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        address = f"127.0.0.1:{server.server_port}"
        code = f"import urllib.request\nurllib.request.urlopen('http://{address}/canary').read()"
        policy = policy_for(application, network={"allow": [address]})
        assert stockade.run(code, policy=policy, tier=tier).value == b"the host's"


def test_a_mount_beneath_a_link_of_the_image_is_refused(application, tier, tmp_path):
    policy = policy_for(application, mounts=[{"host": str(tmp_path), "guest": "/out/data"}])
    with pytest.raises(stockade.PolicyError, match="the image's /out is a symbolic link"):
        stockade.run("1", policy=policy, tier=tier)


def test_a_sandbox_moves_from_wasm_for_what_the_image_has(application, tier):
    with stockade.Sandbox(policy=policy_for(application, tiers=["wasm", tier])) as box:
        assert box.run("kept = 1").tier == "wasm"
        missing = box.run("import pytest")
        assert (missing.tier, missing.error.type) == ("wasm", "ModuleNotFoundError")
        moved = box.run("import only_in_image\nonly_in_image.ANSWER + kept")
        assert (moved.tier, moved.error, moved.value) == (tier, None, 43)


def test_an_image_without_interpreters_runs_what_it_can(tier):
    with stockade.Sandbox(policy=policy_for(roots.tarball(roots.busybox())), tier=tier) as box:
        assert sh(box, "echo $SHELL") == "/bin/sh\n"
        assert box.run("6 * 7", language="javascript").value == 42
        assert "has no Python" in box.run("1").error.message
        assert "needs bash" in box.run("true", language="shell").error.message


def test_a_folder_is_shown_as_it_is_now(tier, tmp_path):
    root = shutil.copytree(roots.busybox(), tmp_path / "root", symlinks=True)
    for text in ("first", "later"):
        (root / "usr/share/note").write_text(text)
        with stockade.Sandbox(policy=policy_for(root), tier=tier) as box:
            script = "echo changed >/usr/share/note; cat /usr/share/note"
            assert sh(box, script) == text


def test_a_writable_mount_cannot_change_the_image(tier, tmp_path):
    root = shutil.copytree(roots.busybox(), tmp_path / "root", symlinks=True)
    mounts = [{"host": str(tmp_path), "guest": "/data", "write": True}]
    write = "require('fs').writeFileSync('/data/{}', 'changed')"
    policy = policy_for(root, mounts=mounts, tiers=["wasm", tier])
    with stockade.Sandbox(policy=policy) as box:
        assert box.run(write.format("before"), language="javascript").tier == "wasm"
        box.run(write.format("root/etc/os-release"), language="javascript")
        script = "cd /data; echo >after; echo >root/etc/os-release; mv root moved"
        sh(box, script)
        assert box.run("1", language="javascript").tier == tier  # Copies are written back by now.
    assert {"before", "after", "root"} <= {*os.listdir(tmp_path)}
    assert (root / "etc/os-release").read_text() == "ID=busybox\n"


def test_an_image_that_cannot_be_used_is_named(tier, tmp_path):
    with pytest.raises(stockade.TierUnavailable, match=r"absent\.tar: .*No such file"):
        stockade.run("1", policy=policy_for(tmp_path / "absent.tar"), tier=tier)
