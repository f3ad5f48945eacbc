"""Each runtime alone, with no network, a read-only root and no limits.

Every measure gives the seconds from its first step to the first output of `COMMAND`.
"""

import json
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measure import require
from tests.runtimes import debian, roots

CODE = "print(1 + 1)"
COMMAND = ["/usr/bin/python3", "-c", CODE]
MODULES = ["virtio_ring", "virtio", "virtio_mmio", "virtio_blk"]


def until_result(command: list[str]) -> float:
    start = time.monotonic()
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        found = any(line.strip() == b"2" for line in process.stdout or [])
        seconds = time.monotonic() - start
        process.communicate()
    require(found, f"{command[0]} gave no result")
    return seconds


def container(engine: Any, image: str, runtime: str) -> float:
    """Through the API, which spares the start of the `docker` command."""
    host = {"NetworkMode": "none", "ReadonlyRootfs": True, "Runtime": runtime}
    start = time.monotonic()
    made = engine.call(
        "POST", "/containers/create", {"Image": image, "Cmd": COMMAND, "HostConfig": host}
    )
    path = f"/containers/{made['Id']}"
    with engine.connect() as stream, stream.makefile("rb") as answer:
        stream.sendall(f"POST {path}/attach?stream=1&stdout=1 HTTP/1.1\r\nHost: e\r\n\r\n".encode())
        while answer.readline().strip():
            pass
        engine.call("POST", f"{path}/start")
        require(answer.read(9).endswith(b"2"), "the container gave no result")
    seconds = time.monotonic() - start
    engine.call("DELETE", f"{path}?force=1")
    return seconds


def gvisor(runsc: Path, root: Path, folder: Path) -> Callable[[], float]:
    copy = shutil.copytree(root, folder / "root", symlinks=True)  # runsc makes mount points in it.
    process = {"args": COMMAND, "cwd": "/", "user": {"uid": 0, "gid": 0}}
    config = {"root": {"path": str(copy), "readonly": True}, "process": process, "linux": {}}
    (folder / "config.json").write_text(json.dumps(config))
    options = [f"--root={folder}/state", "--platform=systrap", "--network=none", "--ignore-cgroups"]
    command = ["unshare", "-mn", str(runsc), *options, "run", f"--bundle={folder}", "bare"]
    return partial(until_result, command)


def pack_initramfs(kernel: Path, folder: Path) -> Path:
    tree = folder / "initramfs"
    (tree / "mnt").mkdir(parents=True)
    busybox = shutil.copy(roots.busybox() / "usr/bin/busybox", tree)
    for name in MODULES:
        shutil.copy(next(kernel.rglob(f"{name}.ko")), tree)
    steps = [
        *(f"insmod {name}.ko" for name in MODULES),
        "mount -t devtmpfs none /dev",
        "mount -t ext4 -o ro /dev/vda /mnt",
        f"chroot /mnt {shlex.join(COMMAND)}",
        "sleep 0.1",
        "reboot -f",
    ]
    (tree / "init").write_text("#!/busybox sh\n" + "".join(f"/busybox {s}\n" for s in steps))
    (tree / "init").chmod(0o755)
    names = "".join(f"{path.name}\n" for path in tree.iterdir()).encode()
    archive = subprocess.check_output([busybox, "cpio", "-o", "-H", "newc"], input=names, cwd=tree)
    (folder / "initrd").write_bytes(archive)
    return folder / "initrd"


def machine(root: Path, folder: Path) -> Callable[[], float]:
    """An emulated boot of the kernel that Stockade uses."""
    needs = subprocess.check_output(["apt-cache", "depends", "linux-image-cloud-amd64"], text=True)
    kernel = debian.unpack("kernel", *re.findall(r"Depends: (linux-image-\S+)", needs))
    subprocess.check_output(["mkfs.ext4", "-q", "-d", root, folder / "disk", "256M"])
    megahertz = re.findall(r"cpu MHz\s*: (\d+)", Path("/proc/cpuinfo").read_text())[0]
    arguments = "console=ttyS0 quiet panic=-1 reboot=t mitigations=off no_timer_check tsc=reliable"
    command = [
        *("timeout", "120", "qemu-system-x86_64", "-M", "microvm", "-accel", "tcg", "-m", "512"),
        *(
            "-cpu",
            "Westmere,+rdrand",
            "-nodefaults",
            "-display",
            "none",
            "-nic",
            "none",
            "-no-reboot",
        ),
        *("-serial", "stdio", "-kernel", str(next(kernel.glob("boot/vmlinuz-*")))),
        *("-initrd", str(pack_initramfs(kernel, folder))),
        *("-append", f"{arguments} tsc_early_khz={megahertz}000"),
        *("-drive", f"id=root,file={folder}/disk,format=raw,if=none,readonly=on"),
        *("-device", "virtio-blk-device,drive=root"),
    ]
    return partial(until_result, command)
