"""What a guest sees of the caller's own Python and Node."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.tiers("process", reason="has the host's interpreters")

PYTHON = "python{}.{}".format(*sys.version_info)
WHERE = "import sys; print(sys.prefix)"


def install(host, site, name, python, editable=False):
    """Leaves what pip does for a module with a command. Returns the command."""
    host.write(site / f"{name}.py", f"def main(): print('I am {name}')")
    host.write(site / f"{name}-1.dist-info" / "RECORD", f"../../../bin/{name},,\n")
    if editable:
        origin = '{"dir_info": {"editable": true}}'
        host.write(site / f"{name}-1.dist-info" / "direct_url.json", origin)
    script = f"#!{python}\nimport {name}\n{name}.main()\n"
    return host.write(site.parents[2] / "bin" / name, script, 0o755)


@pytest.mark.parametrize("symlinks", [True, False], ids=["links", "copies"])
def test_a_virtualenv_in_the_projects_root_comes_without_the_project(host, symlinks):
    site = host.virtualenv(host.project, symlinks=symlinks)
    install(host, site, "alpha", host.project / "bin" / "python")
    names = [".env", "app.py", "pip.conf", "bin/deploy", "lib/own.py", "share/notes", "../.netrc"]
    private = [host.write(host.project / name, "# canary\n") for name in names]
    private.append(host.project / "bin" / "activate")
    assert host.readable(*private, site / "alpha.py") == [site / "alpha.py"]
    code = f"alpha; python -c '{WHERE}'; python3 -c 'import alpha, ssl, sqlite3'"
    assert host.run(code, "shell") == f"I am alpha\n{host.project}"


@pytest.mark.parametrize("cache", [True, False], ids=["cache", "no-cache"])
def test_many_commands_come_without_their_neighbours_and_stay_current(host, cache):
    site = host.virtualenv(host.home / "venv")
    python = host.home / "venv" / "bin" / "python"
    if not cache:
        host.variables.update(XDG_CACHE_HOME="/proc", TMPDIR="/proc")
    commands = [install(host, site, f"tool{number}", python) for number in range(6)]
    commands[0].write_text(commands[0].read_text() + "#" * 300_000)
    assert host.readable(python.with_name("activate"), commands[1]) == [commands[1]]
    assert host.run("tool0; tool5", "shell") == "I am tool0\nI am tool5"

    commands[5].write_text("#!/bin/sh\necho newer")
    assert host.run("tool5", "shell") == "newer"
    assert len(list(host.home.glob(".cache/stockade/commands/*"))) == cache


def test_an_editable_installs_source_stays_out(host):
    site = host.virtualenv(host.project / ".venv")
    source = host.write(host.project / "src" / "mine.py", "")
    host.write(site / "mine.pth", f"{source.parent}\n")
    command = install(host, site, "tool_of_mine", "/bin/false", editable=True)
    layer = host.write(host.home / "layer" / "site-packages" / "layered.py", "")
    host.write(site / "layer.pth", f"import site; site.addsitedir('{layer.parent}')\n")
    assert host.readable(source, command, layer) == [layer]
    code = "import layered, importlib.util; print(importlib.util.find_spec('mine'))"
    assert host.run(code) == "None"


def test_a_python_installed_in_dot_local_comes_alone(host):
    prefix = host.home / ".local"
    python = host.interpreter(prefix)
    site = prefix / "lib" / PYTHON / "site-packages"
    install(host, site, "alpha", python)
    names = ["share/keyrings/login", "bin/backup", "lib/other/data", "pip.conf", "state/history"]
    private = [host.write(prefix / name) for name in names]
    assert host.readable(*private, site / "alpha.py") == [site / "alpha.py"]
    assert host.run(f"alpha; python -c '{WHERE}'", "shell") == f"I am alpha\n{prefix}"


def test_a_conda_prefix_comes_without_its_credentials_and_other_environments(host):
    prefix = host.home / "miniconda"
    host.interpreter(prefix)
    public = [host.write(prefix / name) for name in ("lib/libgdal.so", "share/proj.db", "bin/gdal")]
    names = [".condarc", "conda-meta/state", "envs/other/x", "pkgs/urls.txt", "etc/npmrc"]
    names += ["etc/conda/activate.d/keys.sh", "lib/node_modules/npm/npmrc"]
    assert host.readable(*(host.write(prefix / name) for name in names), *public) == public


def test_a_base_that_is_reached_through_links_works(host):
    real = host.home / "pythons" / "cpython-3.x.1"
    host.interpreter(real)
    (host.home / "pythons" / "cpython-3.x").symlink_to(real)
    (host.folder / "shortcut").symlink_to("home")
    python = host.folder / "shortcut" / "pythons" / "cpython-3.x" / "bin" / "python3"
    folder = host.folder / "shortcut" / "a venv"
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    host.variables["STOCKADE_PYTHON"] = folder / "bin" / "python"
    assert host.run(WHERE) == str(folder)
    assert host.run("import os; print(os.path.realpath(os.__file__))", packages=[]).startswith(
        str(real)
    )


def test_what_a_guest_installs_for_its_user_can_be_imported_at_once(host):
    host.variables["STOCKADE_PYTHON"] = os.path.realpath(sys.executable)
    code = """
        import pathlib, site
        folder = pathlib.Path(site.getusersitepackages())
        folder.mkdir(parents=True)
        (folder / "alpha.py").write_text("print('I am alpha')")
        __import__("alpha") and None
    """
    assert host.run(code) == "I am alpha"


def test_user_site_packages_come_alone(host):
    host.variables["STOCKADE_PYTHON"] = python = os.path.realpath(sys.executable)
    install(host, host.home / ".local" / "lib" / PYTHON / "site-packages", "alpha", python)
    assert host.readable(host.write(host.home / ".local" / "share" / "keys")) == []
    assert host.run("alpha", "shell") == "I am alpha"
    host.variables["PYTHONNOUSERSITE"] = "1"
    assert host.run("import importlib.util; print(importlib.util.find_spec('alpha'))") == "None"


def test_nothing_of_the_current_folder_or_of_a_package_runs_on_the_host(host):
    mark = host.folder / "ran"
    leave_mark = f"import os; os.system('touch {mark} 2>/dev/null')\n"
    site = host.virtualenv(host.home / "venv")
    host.write(site / "hook.pth", leave_mark)
    for name in ("json.py", "sitecustomize.py", "sites.py", "pip/__init__.py", "keyring.py"):
        host.write(host.project / name, leave_mark)
    for name in ("python3", "node", "rustc", "keyring"):
        host.write(host.project / name, f"#!/bin/sh\n: > {mark}\n", 0o755)
    host.variables.update(
        STOCKADE_PYTHON=None, PATH=f".::{host.home}/venv/bin", PYTHONPATH=host.project
    )
    host.wheel("alpha")
    assert host.run(WHERE) == str(host.home / "venv")
    host.run("import alpha", packages=["alpha"])
    assert not mark.exists()


def test_a_writable_mount_cannot_change_what_the_host_will_run(host):
    site = host.virtualenv(host.project / ".venv")
    host.variables["XDG_CACHE_HOME"] = host.project / "cache"
    targets = [".venv/bin", site.relative_to(host.project), "cache/stockade/interpreters", "."]
    code = f"""cd /project
for folder in {" ".join(map(str, targets))}; do touch $folder/new && echo $folder; done
mv .venv other && echo moved; true"""
    done = host("run", "--mount", ".:/project:rw", "-l", "shell", "-c", code)
    assert done.stdout == ".\n", done.stderr


def test_nor_can_a_guest_that_is_still_in_wasm(host):
    site = host.virtualenv(host.project / ".venv")
    host.variables["XDG_CACHE_HOME"] = host.project
    (host.project / "src").mkdir()
    paths = [".venv/bin/new", f"{site.relative_to(host.project)}/new", ".venv/pyvenv.cfg"]
    code = f"""import contextlib, os
os.chdir('/project')
for path in {[*paths, "stockade", "src/new", "new"]}:
    with contextlib.suppress(PermissionError), open(path, 'a'):
        print(path)
with contextlib.suppress(PermissionError):
    os.rename('.venv', 'other')
    print('moved')"""
    done = host("run", "--json", "--mount", ".:/project:rw", "-c", code)
    result = json.loads(done.stdout)
    assert (result["tier"], result["stdout"]) == ("wasm", "src/new\nnew\n")
    assert [denial["rule"] for denial in result["denials"]] == ["mounts.write"] * 5


def test_the_answer_is_kept_until_something_is_installed(host):
    site = host.virtualenv(host.home / "venv")

    def records():
        return {path: path.stat().st_ino for path in host.home.glob(".cache/*/interpreters/*")}

    host.run("1")
    host.run("1")
    kept = records()
    host.run("1")
    assert kept
    assert records() == kept

    install(host, site, "alpha", host.home / "venv" / "bin" / "python")
    assert host("run", "-c", "import alpha").returncode == 0
    assert host.run("alpha", "shell") == "I am alpha"
    for path in kept:
        path.write_text("{")
    assert host.run("alpha", "shell") == "I am alpha"


def test_pyenvs_choice_is_followed_without_its_shim(host):
    root = host.home / ".pyenv"
    for version in ("3.1.4", "3.2.7"):
        host.virtualenv(root / "versions" / version)
    host.virtualenv(host.project / "stray")
    host.write(root / "shims" / "python3", "#!/bin/sh\nexit 1\n", 0o755)
    host.write(root / "version", "3.1.4\n")
    host.variables.update(STOCKADE_PYTHON=None, PATH=f"{root}/shims:/usr/bin:/bin")
    assert Path(host.run(WHERE)).name == "3.1.4"
    host.write(host.project / ".python-version", "../../project/stray\n3.2\n")
    assert Path(host.run(WHERE)).name == "3.2.7"
    host.variables["PYENV_VERSION"] = "3.1.4"
    assert Path(host.run(WHERE)).name == "3.1.4"


def test_another_managers_shim_is_asked_each_time(host):
    for name in ("one", "two"):
        host.virtualenv(host.home / name)
    shim = host.write(host.home / "python3", '#!/bin/sh\nexec ~/$CHOICE/bin/python "$@"\n', 0o755)
    for name in ("one", "one", "two"):
        host.variables.update(STOCKADE_PYTHON=shim, CHOICE=name)
        assert host.run(WHERE) == str(host.home / name)


@pytest.mark.parametrize("python", ["/nonexistent/python", "absent", "/bin/true", "/bin/false"])
def test_a_python_that_does_not_work_is_named(host, python):
    host.variables["STOCKADE_PYTHON"] = python
    done = host("run", "--tier", "process", "-c", "1")
    assert done.returncode == 125
    assert f"cannot use the Python {python}" in done.stderr


@pytest.mark.parametrize("folder", ["absent", "broken"])
def test_a_shell_needs_neither_interpreter(host, folder):
    for name in ("python3", "node"):
        host.write(host.home / "broken" / name, "#!/bin/sh\nexit 1\n", 0o755)
    host.variables.update(STOCKADE_PYTHON=None, PATH=host.home / folder)
    assert host.run("echo hello", "shell") == "hello"
    assert "needs a Python" in host.refusal("alpha")


@pytest.mark.skipif(not shutil.which("node"), reason="there is no Node to copy")
@pytest.mark.parametrize("shim", [False, True], ids=["direct", "shim"])
def test_a_node_in_a_home_folder_comes_alone(host, shim):
    prefix = host.home / ".local"
    npm = prefix / "lib" / "node_modules" / "npm"
    host.write(npm / "cli.js", "#!/usr/bin/env node\nconsole.log(process.execPath)", 0o755)
    names = ["etc/npmrc", "lib/node_modules/npm/npmrc", "bin/backup", "share/keys", "../.npmrc"]
    private = [host.write(prefix / name) for name in names]
    (prefix / "bin" / "npm").symlink_to("../lib/node_modules/npm/cli.js")
    real = subprocess.check_output(["node", "-p", "process.execPath"], text=True).strip()
    node = shutil.copy(real, prefix / "bin" / "node")
    host.write(host.home / "shims" / "node", f'#!/bin/sh\nexec {node} "$@"\n', 0o755)
    host.variables["PATH"] = host.home / "shims" if shim else prefix / "bin"

    assert host.readable(*private, npm / "cli.js") == [npm / "cli.js"]
    assert host.run("npm", "shell") == str(node)
    assert host.run("console.log(process.execPath)", "javascript") == str(node)
    node.unlink()  # It is large.


def test_the_same_interpreter_is_described_alike_each_time(executable):
    probe = executable.parents[1] / "lib/stockade/environment/probe.py"
    answers = {subprocess.check_output([sys.executable, "-E", "-S", "-B", probe]) for _ in range(8)}
    assert len(answers) == 1
