"""Prints, as JSON, what a guest must see of the host to run this interpreter.

A prefix may be a home folder, ~/.local or a project's root, so only what is known to belong to
Python is named. `base` is the bare interpreter, and `own` is what has been installed for it.
"""

from __future__ import annotations

import compileall
import csv
import json
import os
import site
import sys
import sysconfig
from os.path import basename, dirname, join, realpath

from sites import find_sites, modules_in, names_in, path_files, text_of

_PROJECT_MARKS = (".git", "pyproject.toml", "setup.py", "package.json", "requirements.txt")
# Not etc, conda-meta, pkgs or envs: they hold variables, channel tokens and other environments.
_CONDA_PARTS = (
    "bin",
    "include",
    "lib",
    "libexec",
    "share",
    "etc/fonts",
    "ssl/cacert.pem",
    "ssl/cert.pem",
    "ssl/openssl.cnf",
)
_VIRTUALENV_PARTS = {"bin", "etc", "include", "lib", "lib64", "man", "share"}
_VIRTUALENV_FILES = {"pyvenv.cfg", "pip.conf", ".gitignore", ".lock", "CACHEDIR.TAG"}
_CREDENTIALS = ("pip.conf", ".condarc", "condarc", "etc/npmrc", "lib/node_modules/npm/npmrc")


def spellings(program: str) -> list[str]:
    """The program, and its other names in the same folder."""
    names = ("python", "python3", "python{}.{}".format(*sys.version_info))
    others = [join(dirname(program), name) for name in names]
    # A virtualenv may have copies in place of links.
    copies = os.path.exists(join(dirname(dirname(program)), "pyvenv.cfg"))
    return [program, *(path for path in others if copies or realpath(path) == realpath(program))]


def base_program() -> str:
    """It has no link in its path, so that it is the same for all who share an interpreter."""
    real = realpath(sys.executable)
    if sys.prefix != sys.base_prefix and dirname(real) == realpath(dirname(sys.executable)):
        return realpath(join(sys.base_prefix, "bin", "python{}.{}".format(*sys.version_info)))
    return real


def is_shared(prefix: str) -> bool:
    home = realpath(os.path.expanduser("~"))
    return (
        (home + "/").startswith(realpath(prefix).rstrip("/") + "/")
        or basename(prefix) == ".local"
        or any(os.path.lexists(join(prefix, mark)) for mark in _PROJECT_MARKS)
    )


def whole_parts(prefix: str) -> list[str]:
    """The folders of a prefix that holds nothing but an installation."""
    names = set(names_in(prefix))
    if "conda-meta" in names and not is_shared(prefix):
        return [join(prefix, part) for part in _CONDA_PARTS]
    if "pyvenv.cfg" in names and names <= _VIRTUALENV_PARTS | _VIRTUALENV_FILES:
        # Not bin: people put secrets in its `activate`.
        return [] if is_shared(prefix) else [join(prefix, "share")]
    return []


def steering_parts(prefix: str) -> list[str]:
    """What decides which code runs when an interpreter of this prefix starts."""
    if is_shared(prefix):
        return [join(prefix, part) for part in ("bin", "lib", "pyvenv.cfg", "pip.conf")]
    return [prefix]


def is_editable(record_folder: str) -> bool:
    try:
        return bool(
            json.loads(text_of(join(record_folder, "direct_url.json")))["dir_info"]["editable"]
        )
    except (ValueError, LookupError, TypeError):
        return False


def installed_beside(folder: str) -> list[str]:
    """The commands and libraries that the packages in a folder have put in its prefix."""
    prefix = dirname(dirname(dirname(folder)))
    found = []
    for name in names_in(folder):
        if not name.endswith(".dist-info") or is_editable(join(folder, name)):
            continue
        lines = text_of(join(folder, name, "RECORD")).splitlines()
        for row in csv.reader(line for line in lines if line.startswith(("../", '"../'))):
            path = os.path.normpath(join(folder, row[0]))
            if dirname(path) in (join(prefix, "bin"), join(prefix, "lib")):
                found.append(path)
    return [path for path in found if os.path.isfile(path) and not os.path.islink(path)]


def compile_runner() -> list[str]:
    """Guests cannot write their runner's bytecode, and would compile it at every start."""
    runner = join(dirname(dirname(os.path.abspath(__file__))), "guest", "python")
    if os.access(runner, os.W_OK):
        os.umask(0o022)
        compileall.compile_dir(runner, quiet=2)
    return [
        join(folder, name)
        for folder, _, names in os.walk(runner)
        for name in names
        if name.endswith(".py")
    ]


def describe() -> dict[str, object]:
    standard = sys.path[1:]  # After the folder of this script.
    sites = find_sites()
    base = base_program()
    configuration = [join(sys.prefix, "pyvenv.cfg"), join(dirname(sys.executable), "pyvenv.cfg")]
    beside = [path for folder in sites for path in installed_beside(folder)]
    commands = [path for path in beside if basename(dirname(path)) == "bin"]
    user_site = site.getusersitepackages()
    installation = [*standard, sysconfig.get_path("include"), *whole_parts(sys.base_prefix)]
    prefixes = sorted({sys.prefix, sys.base_prefix})  # The same facts must give the same stamp.
    return {
        "identity": [base, sys.implementation.cache_tag, sysconfig.get_platform()],
        "base": {
            "program": base,
            "paths": [
                *spellings(base),
                *installation,
                *map(realpath, installation),
            ],
            "modules": sorted(set(sys.builtin_module_names).union(*map(modules_in, standard))),
        },
        "own": {
            "program": sys.executable,
            "paths": [
                *spellings(sys.executable),
                getattr(sys, "_base_executable", base),
                *configuration,
                *sites,
                # A virtualenv's lib64 is a link to its lib.
                *(folder.replace(sys.prefix + "/lib/", sys.prefix + "/lib64/") for folder in sites),
                *whole_parts(sys.prefix),
                *(path for path in beside if path not in commands),
            ],
            "commands": commands,
            "virtual": sys.prefix != sys.base_prefix,
            "modules": sorted(set().union(*map(modules_in, sites))),
            "user_base": site.getuserbase() if user_site in sites else None,
        },
        "extensions": [
            join(folder, name)
            for folder in standard
            if basename(folder) == "lib-dynload"
            for name in names_in(folder)
            if name.endswith(".so")
        ],
        "credentials": [join(prefix, name) for prefix in prefixes for name in _CREDENTIALS],
        "trusted": [*(path for prefix in prefixes for path in steering_parts(prefix)), *sites],
        # The answer holds until one of these changes, appears or disappears.
        "sources": [
            *filter(whole_parts, prefixes),
            *configuration,
            *standard,
            *sites,
            *site.getsitepackages(),
            *compile_runner(),
            user_site,
            base,
            dirname(sys.executable),
            *(path for folder in sites for path in path_files(folder)),
        ],
    }


if __name__ == "__main__":
    if sys.hexversion < 0x03090000:
        sys.exit("it is older than 3.9")
    print(json.dumps(describe()))
