"""Has pip choose and fetch wheels, as the host's configuration tells it to."""

from __future__ import annotations

import contextlib
import glob
import importlib
import logging
import os
import re
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any, TextIO

from sites import find_sites
from target import Target

_WHEELS_ONLY = (
    "Stockade takes only wheels, because a build would run the package's code on the host"
)
_STARTS = {"subprocess.Popen", "os.exec", "os.posix_spawn", "os.spawn", "os.system"}
# pip asks these about the host, and does without them.
_NEEDLESS = {"rustc", "lsb_release", "uname", "ldconfig"}


class DownloadError(Exception):
    pass


def _without_secrets(text: str) -> str:
    """Indexes put tokens in a URL's user, path and query, so only its host is kept."""

    def host_of(url: re.Match[str]) -> str:
        host = re.match(r"(?:[^/?#]*@)?([\w.:\[\]-]*)[^@]*$", url[2])
        return url[1] + (host[1] if host else "...")

    text = re.sub(r"(\w+://)(\S*[^\s)])", host_of, text)
    return re.sub(r"(url: |\)': )/\S*", r"\1...", text)


class _Observer:
    """Follows pip's log, none of which is passed on as it is, and the programs that it starts."""

    def __init__(self, progress: TextIO) -> None:
        self._progress = progress
        self._make_record = logging.getLogRecordFactory()
        self._current = "a package"
        self._built = ""
        self._sources: set[str] = set()
        self._unreachable: dict[str, None] = {}
        self._errors: list[str] = []
        self._unmatched = ""

    def on_event(self, event: str, details: tuple[Any, ...]) -> None:
        """A dependency given as a URL escapes --only-binary, but no build runs in pip itself."""
        if event not in _STARTS:
            return
        program = os.path.basename(os.fsdecode(details[0])) if event != "os.spawn" else ""
        if program == "keyring":
            return
        if program not in _NEEDLESS:
            self._built = self._current
        raise PermissionError(_WHEELS_ONLY)

    def on_record(self, *arguments: Any, **options: Any) -> logging.LogRecord:
        record = self._make_record(*arguments, **options)
        with contextlib.suppress(TypeError, ValueError):
            self._read(record, record.getMessage())
        return record

    def _read(self, record: logging.LogRecord, text: str) -> None:
        if found := re.match(
            r"(?:Collecting|Processing) (?:[./]\S*/|\w+://\S*/)?(\w[\w.-]*)", text
        ):
            self._current = found[1]
            print("Fetching", self._current, file=self._progress, flush=True)
        elif found := re.search(r"No sources permitted for ([\w.-]+)", text):
            self._sources.add(_normalised(found[1]))
        elif found := re.match(r"No matching distribution found for (.*)", text):
            self._unmatched = found[1]
        elif found := re.match(r"Could not fetch URL (\S+): (.*) - skipping", text, re.S):
            if not found[2].startswith("404"):
                self._unreachable[f"{found[1]} ({found[2]})"] = None
        elif text.startswith("Retrying"):
            print("The index does not answer; trying again", file=self._progress, flush=True)
        elif record.exc_info and record.levelno >= logging.ERROR:
            error = record.exc_info[1]
            asked = isinstance(error, EOFError)
            self._errors.append(
                "the index wants credentials that pip lacks" if asked else str(error)
            )
        elif record.levelno >= logging.ERROR or "The conflict is caused by" in text:
            self._errors.append(text.partition("To fix this")[0])

    def explanation(self, target: Target) -> str:
        if self._built:
            return f"{self._built} would have to be built from source. {_WHEELS_ONLY}"
        if not self._unmatched:
            return " ".join(self._errors) or "pip failed, and gave no reason"
        if self._unreachable:
            places = ", ".join(self._unreachable)
            return f"{self._unmatched} was not found, as pip cannot read {places}"
        here = f"for {target}"
        name = _normalised(re.split(r"[^\w.-]", self._unmatched)[0])
        if offered := re.search(r"\(from versions: (\d.*?)\)", " ".join(self._errors)):
            latest = ", ".join(offered[1].split(", ")[-5:])
            return f"{self._unmatched} has no wheel {here}; the latest that have one are {latest}"
        if name in self._sources:
            return (
                f"{self._unmatched} has no wheel {here}. {_WHEELS_ONLY}: build the wheel yourself, "
                "and give pip its folder as find-links"
            )
        return (
            f"{self._unmatched} was not found {here}: check its spelling, and the indexes in "
            "`pip config list`"
        )


def _normalised(name: str) -> str:
    return re.sub(r"[._-]+", "-", name).lower()


def _make_pip_importable() -> None:
    """The caller's pip; or else its base interpreter's, or the one that ensurepip would install."""
    base_site = sysconfig.get_path("purelib")
    bundled = glob.glob(glob.escape(sysconfig.get_path("stdlib")) + "/ensurepip/_bundled/pip-*.whl")
    system = [
        *glob.glob("/usr/share/python*-wheels/pip-*.whl"),
        *glob.glob("/usr/lib/python3/dist-packages"),
    ]
    sites = find_sites()  # It also sets sys.prefix, where pip looks for a virtualenv's pip.conf.
    for place in (*sites, base_site, *bundled, *system):
        if place.endswith(".whl") or os.path.isfile(os.path.join(place, "pip", "__main__.py")):
            sys.path += [place, *sites]  # The caller's packages may hold a keyring.
            return
    raise DownloadError(
        f"{sys.executable} has neither pip nor ensurepip: install pip for it (with "
        "`uv pip install pip`, or your system's python3-pip)"
    )


def _run_pip(arguments: list[str], target: Target) -> int:
    markers = vars(importlib.import_module("pip._vendor.packaging.markers"))
    facts = {**markers["default_environment"](), **target.markers()}
    markers["default_environment"] = facts.copy
    command = importlib.import_module("pip._internal.commands").create_command("download")
    # To its user this is an installation, so it is the [install] section that applies.
    command.parser.name = "install"
    try:
        return int(command.main(arguments))
    except SystemExit:
        raise DownloadError("pip refuses its configuration: see `pip config debug`") from None


def download(
    requirements: list[str], scratch: Path, caller_folder: str, target: Target
) -> list[Path]:
    """The wheels for the requirements and their dependencies. No program starts afterwards."""
    _make_pip_importable()
    wheels = scratch / "wheels"
    wheels.mkdir(parents=True)
    tempfile.tempdir = str(scratch)
    os.environ["PIP_REQUIRE_VIRTUALENV"] = "false"  # Nothing is installed for the host.
    with contextlib.suppress(OSError):
        os.chdir(caller_folder)  # Paths in the configuration may be relative.

    observer = _Observer(sys.stdout)
    sys.addaudithook(observer.on_event)
    logging.setLogRecordFactory(observer.on_record)
    # With --log, even the records that say why a file was passed over are made.
    options = [
        "--only-binary=:all:",
        "--disable-pip-version-check",
        "--progress-bar=off",
        "--quiet",
        *target.pip_options(),
    ]
    with open(os.devnull, "w") as void:  # noqa: SIM117
        with contextlib.redirect_stdout(void), contextlib.redirect_stderr(void):
            status = _run_pip(
                [*options, f"--log={os.devnull}", f"--dest={wheels}", "--", *requirements], target
            )
    if status != 0:
        raise DownloadError(" ".join(_without_secrets(observer.explanation(target)).split())[:1500])

    found = sorted(wheels.iterdir())
    for path in found:
        if path.suffix != ".whl":
            raise DownloadError(f"{path.name} would have to be built from source. {_WHEELS_ONLY}")
    return found
