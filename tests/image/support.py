"""Archives that are built entry by entry, and a user who unpacks them."""

import io
import json
import os
import tarfile
from pathlib import Path

from tests.environment.conftest import Host
from tests.runtimes import roots


def entry(name, data=b"", **facts):
    member = tarfile.TarInfo(name)
    member.size = len(data)
    for key, value in facts.items():
        setattr(member, key, value)
    return member, data


def folder(name, **facts):
    return entry(name, type=tarfile.DIRTYPE, **facts)


def link(name, target):
    return entry(name, type=tarfile.SYMTYPE, linkname=str(target))


def hard_link(name, target):
    return entry(name, type=tarfile.LNKTYPE, linkname=str(target))


def tar(*entries):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for member, content in entries:
            archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


def docker_save(layers, **options):
    """The files that `docker save` wrote before it took up the OCI layout."""
    configuration = roots.configuration(layers, **options)
    name = roots.digest(configuration).removeprefix("sha256:") + ".json"
    files = {f"{number}/layer.tar": layer for number, layer in enumerate(layers)}
    manifest = [{"Config": name, "RepoTags": None, "Layers": list(files)}]
    return {**files, name: configuration, "manifest.json": json.dumps(manifest).encode()}


def contents(root):
    """Each file's bytes, each link's target, and None for each folder, by path."""

    def content(path):
        if path.is_symlink():
            return os.readlink(path)
        return None if path.is_dir() else path.read_bytes()

    walked = ((top, [*folders, *files]) for top, folders, files in os.walk(root))
    paths = (Path(top, name) for top, names in walked for name in names)
    return {str(path.relative_to(root)): content(path) for path in paths}


class User(Host):
    """One who has no engine, until a test gives DOCKER_HOST another value."""

    def __init__(self, executable, place, cleanup):
        super().__init__(executable, place, cleanup)
        self.images = self.store.with_name("images-1")
        self.variables["DOCKER_HOST"] = f"unix://{place}/no-engine"

    def archive(self, content, name="image.tar"):
        """`content` is its bytes, or its files by name."""
        path = self.project / name
        if isinstance(content, dict):
            return roots.write_archive(path, content)
        path.write_bytes(content)
        return path

    def layers(self, *layers, **options):
        return self.archive(roots.oci_layout(layers, **options))

    def build(self, source, *packages):
        return self.image("build", "--image", source, *packages)

    def unpack(self, source):
        return Path(self.build(source)["image"]["path"], "root")

    def refuse(self, source):
        """Why it fails. It must leave nothing."""
        done = self("image", "build", "--image", source)
        assert (done.returncode, done.stdout) == (125, ""), done.stderr
        assert f"cannot use the image {source}: " in done.stderr
        assert not self.images.exists() or list(self.images.iterdir()) == []
        return done.stderr

    def guest(self, code, language="python", **environment):
        """The result of code on the process tier."""
        policy = json.dumps({"environment": environment}, default=str)
        path = self.write(self.project / "policy.json", policy)
        options = ("--tier", "process", "--policy", path, "--json")
        return json.loads(self("run", *options, "-l", language, "-c", code).stdout)
