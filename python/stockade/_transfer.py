"""Copies files and folders between the host and a sandbox, a chunk at a time."""

from __future__ import annotations

import errno
import os
import posixpath
import stat

from ._file_steps import file_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._file_steps import FileSteps, Path, Steps

# A download holds one descriptor for each level.
_MAX_DEPTH = 128
_FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY


def upload(guest: FileSteps, host: Path, path: Path) -> Steps[None]:
    top = os.fsdecode(host)
    stack = [(top, os.fsdecode(path), os.path.isdir(top))]
    while stack:
        source, target, is_folder = stack.pop()
        if not is_folder:
            with open(source, "rb") as file:
                executable = bool(os.fstat(file.fileno()).st_mode & stat.S_IXUSR)
                yield from guest.write_from(target, file.read, executable=executable)
            continue
        with os.scandir(source) as scan:
            entries = list(scan)
        yield from guest.make_folders(target)
        for entry in entries:
            # A link could lead to a file that the caller never meant to share.
            if entry.is_dir(follow_symlinks=False) or entry.is_file(follow_symlinks=False):
                stack.append((entry.path, posixpath.join(target, entry.name), entry.is_dir()))
            else:
                _warn_of_skipping(entry.path)


def download(guest: FileSteps, path: Path, host: Path) -> Steps[None]:
    source, target = os.fsdecode(path), os.fsdecode(host)
    kind = yield from guest.kind(source)
    if kind not in ("file", "directory"):
        number = errno.ELOOP if kind == "link" else errno.EINVAL
        raise file_error(number, source, "Only files and folders can be downloaded")
    folder, name = (target, "") if kind == "directory" else os.path.split(target)
    if kind == "file" and not name:
        raise file_error(errno.EISDIR, target)
    os.makedirs(folder or ".", exist_ok=True)
    # From here on, the guest's names are only ever used one at a time, relative to a descriptor.
    descriptor = os.open(folder or ".", _FOLDER_FLAGS)
    try:
        if kind == "file":
            yield from _download_file(guest, source, descriptor, name)
        else:
            yield from _download_folder(guest, source, descriptor, 0)
    finally:
        os.close(descriptor)


def _download_folder(guest: FileSteps, source: str, folder: int, depth: int) -> Steps[None]:
    if depth > _MAX_DEPTH:
        raise file_error(errno.ENAMETOOLONG, source, f"Folders nest over {_MAX_DEPTH} deep")
    for name, kind in (yield from guest.entries(source)):
        path = posixpath.join(source, name)
        if kind == "file":
            yield from _download_file(guest, path, folder, name)
        elif kind == "directory":
            if _mode(folder, name) is None:
                os.mkdir(name, dir_fd=folder)
            inner = os.open(name, _FOLDER_FLAGS | os.O_NOFOLLOW, dir_fd=folder)
            try:
                yield from _download_folder(guest, path, inner, depth + 1)
            finally:
                os.close(inner)
        else:
            _warn_of_skipping(path)


def _download_file(guest: FileSteps, source: str, folder: int, name: str) -> Steps[None]:
    mode = _mode(folder, name)
    if mode is not None and stat.S_ISDIR(mode):
        raise file_error(errno.EISDIR, name)
    if mode is not None and not stat.S_ISREG(mode):
        raise file_error(errno.EEXIST, name, "A link or a special file is in the way on the host")
    # A new file, renamed at the end: a failure keeps the old one, and hard links are not followed.
    partial = f".stockade-{os.urandom(8).hex()}"
    if mode is None:
        mode = 0o777 if (yield from guest.is_executable(source)) else 0o666
    permissions = mode & 0o777
    descriptor = os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_EXCL, permissions, dir_fd=folder)
    try:
        with open(descriptor, "wb") as file:
            yield from guest.read_to(source, file.write)
        os.rename(partial, name, src_dir_fd=folder, dst_dir_fd=folder)
    except BaseException:
        os.unlink(partial, dir_fd=folder)
        raise


def _mode(folder: int, name: str) -> int | None:
    try:
        return os.lstat(name, dir_fd=folder).st_mode
    except FileNotFoundError:
        return None


def _warn_of_skipping(path: str) -> None:
    import logging

    logging.getLogger("stockade").warning("left out %r, which is no file or folder", path)
