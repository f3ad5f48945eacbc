"""Unpacks wheels, as data, into a virtualenv that will be used under another path."""

from __future__ import annotations

import configparser
import hashlib
import os
import re
import shutil
import sysconfig
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from target import Target

_ENTRY_POINT = re.compile(r"([\w.]+)\s*:\s*([\w.]+)\s*(?:\[.*\])?")
_COMMAND = """\
import sys

from {module} import {first}

if __name__ == "__main__":
    sys.exit({function}())
"""


class WheelError(Exception):
    pass


class _EntryPoints(configparser.RawConfigParser):
    def optionxform(self, optionstr: str) -> str:
        return optionstr


def _parts_of(name: str) -> tuple[str, ...]:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError(f"{name!r} lies outside the package")
    return path.parts


def _sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for block in iter(lambda: file.read(1 << 20), b""):
            digest.update(block)
    return digest.hexdigest()


class Layout:
    """It holds no link until make_virtualenv, so nothing that a wheel names can lead out of it."""

    def __init__(self, root: Path, guest_root: Path, target: Target) -> None:
        self.root = root
        self.site = Path(sysconfig.get_path("purelib", "posix_prefix", {"base": str(root)}))
        if target.c_library:
            self.site = root / "lib" / target.library_name / "site-packages"
        self._target = target
        self._guest_root = guest_root
        self._commands = root / "bin"
        self._shebang = f"#!{guest_root}/bin/python\n".encode()
        self.site.mkdir(parents=True)
        self._commands.mkdir()

    def in_guest(self, path: Path) -> Path:
        return self._guest_root / path.relative_to(self.root)

    def unpack(self, wheel: Path) -> dict[str, str]:
        name, version = wheel.name.split("-")[:2]
        try:
            with zipfile.ZipFile(wheel) as archive:
                for member in archive.infolist():
                    if not member.is_dir():
                        self._extract(archive, member, name)
                    if re.fullmatch(r"[^/]+\.dist-info/entry_points\.txt", member.filename):
                        self._add_commands(archive.read(member).decode())
        except (ValueError, zipfile.BadZipFile, zlib.error, configparser.Error) as error:
            raise WheelError(f"{wheel.name} is not a valid wheel: {error}") from None
        return {"name": name, "version": version, "sha256": _sha256(wheel)}

    def make_virtualenv(self) -> None:
        python = Path(self._target.program)
        if self._target.sites:  # The image's own packages come after these.
            lines = (f"import site; site.addsitedir({site!a})\n" for site in self._target.sites)
            (self.site / "~image.pth").write_text("".join(lines))
        (self.root / "pyvenv.cfg").write_text(
            f"home = {python.parent}\ninclude-system-site-packages = false\n"
        )
        for name in ("python", "python3", f"python{self._target.series}"):
            (self._commands / name).unlink(missing_ok=True)
            (self._commands / name).symlink_to(python)
        if not (self.root / "lib64").exists():
            (self.root / "lib64").symlink_to("lib")

    def _place_of(self, member: str, project: str) -> Path:
        parts = _parts_of(member)
        if not parts[0].endswith(".data") or len(parts) < 3:
            return self.site.joinpath(*parts)
        folders = {
            "purelib": self.site,
            "platlib": self.site,
            "scripts": self._commands,
            "headers": self.root / "include" / project,
            "data": self.root,
        }
        if parts[1] not in folders:
            raise ValueError(f"{member!r} is of no known kind")
        return folders[parts[1]].joinpath(*parts[2:])

    def _extract(self, archive: zipfile.ZipFile, member: zipfile.ZipInfo, project: str) -> None:
        place = self._place_of(member.filename, project)
        place.parent.mkdir(parents=True, exist_ok=True)
        is_command = place.parent == self._commands
        with archive.open(member) as source, place.open("wb") as target:
            if is_command:
                first = source.readline(4096)
                target.write(self._shebang if first.startswith(b"#!python") else first)
            shutil.copyfileobj(source, target)
        if is_command or member.external_attr >> 16 & 0o111:
            place.chmod(0o755)

    def _add_commands(self, text: str) -> None:
        groups = _EntryPoints(delimiters="=", strict=False)
        groups.read_string("\n".join(line.strip() for line in text.splitlines()))
        for group in {"console_scripts", "gui_scripts"}.intersection(groups.sections()):
            for name, target in groups.items(group):
                match = _ENTRY_POINT.fullmatch(target)
                if not match or os.sep in name:
                    raise ValueError(f"its command {name!r} is malformed")
                module, function = match.groups()
                code = _COMMAND.format(
                    module=module, first=function.split(".")[0], function=function
                )
                (self._commands / name).write_bytes(self._shebang + code.encode())
                (self._commands / name).chmod(0o755)
