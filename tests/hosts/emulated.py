"""Runs a script under Debian's stock kernel, in QEMU, with this machine's files read-only."""

import re
import shutil
import subprocess
from pathlib import Path

# In the order in which they must be loaded.
MODULES = """
virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci virtio_blk
netfs fscache 9pnet 9pnet_virtio 9p crc16 crc32c_generic mbcache jbd2 ext4 overlay
"""
KVM_MODULES = "irqbypass kvm ccp kvm-amd"


def unpack_kernel(folder):
    depends = subprocess.check_output(["apt-cache", "depends", "linux-image-amd64"], text=True)
    package = re.search(r"Depends: (linux-image-\S+)", depends)[1]
    subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True)
    subprocess.run(["dpkg", "-x", *folder.glob("*.deb"), folder / "kernel"], check=True)
    return folder / "kernel"


def pack_initramfs(kernel, modules, script, folder):
    tree = folder / "initramfs"
    (tree / "modules").mkdir(parents=True)
    shutil.copy(shutil.which("busybox"), tree)
    shutil.copy(Path(__file__).with_name("init.sh"), tree / "init")
    (tree / "script").write_text(script)
    for number, name in enumerate(modules.split()):
        for module in kernel.rglob(f"{name}.ko*"):  # Some kernels have it built in.
            shutil.copy(module, tree / "modules" / f"{number:02}-{module.name}")
    with open(folder / "initrd", "wb") as archive:
        command = "find . | busybox cpio -o -H newc"
        subprocess.run(command, shell=True, cwd=tree, stdout=archive, check=True)
    return folder / "initrd"


def run_emulated(script, folder, kvm=False):
    """Gives what the script printed, and fails if it does. With `kvm`, the guest can run VMs."""
    cpu, modules = ("EPYC,+svm,+npt", MODULES + KVM_MODULES) if kvm else ("max", MODULES)
    kernel = unpack_kernel(folder)
    subprocess.run(["mkfs.ext4", "-q", folder / "disk", "8G"], check=True)
    command = [
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", cpu, "-m", "4096", "-no-reboot"),
        # The guest's clock follows its instructions, so that emulation trips no time limit.
        *("-icount", "shift=0"),
        *("-nodefaults", "-display", "none", "-nic", "none"),
        *("-serial", f"file:{folder}/console", "-serial", f"file:{folder}/output"),
        *("-kernel", *kernel.glob("boot/vmlinuz*")),
        *("-initrd", pack_initramfs(kernel, modules, script, folder)),
        *("-append", "console=ttyS0 quiet panic=-1 mitigations=off"),
        *("-drive", f"file={folder}/disk,format=raw,if=virtio"),
        "-virtfs",
        "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap",
    ]
    subprocess.run(command, stdin=subprocess.DEVNULL, check=True)
    console, output = ((folder / n).read_text(errors="replace") for n in ("console", "output"))
    assert "the script exited with 0" in console, console + output
    return output
