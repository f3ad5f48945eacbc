"""Someone who tries the manual in an empty folder, and whose only way out is the tests' proxy."""

import json
import os
import subprocess
import sys

from tests.environment.conftest import Host
from tests.manual.blocks import ROOT

ATTEMPTS = """
const outcomes = [];
for (const attempt of [%s]) outcomes.push(await attempt().then(() => "ok", (error) => `${error}`));
return outcomes;
"""


class Reader(Host):
    def __init__(self, executable, folder, cleanup, proxy):
        super().__init__(executable, folder, cleanup)
        self.bin = folder / "bin"
        self.bin.mkdir()
        (self.bin / "stockade").symlink_to(executable)
        self.variables.update(
            PATH=f"{self.bin}:/usr/bin:/bin",
            PYTHONPATH=f"{ROOT}/python:{ROOT}",
            PIP_DISABLE_PIP_VERSION_CHECK="1",
            DOCKER_HOST="unix:///nonexistent/docker.sock",
            STOCKADE_RUNSC="/nonexistent/runsc",
            STOCKADE_HYPERVISOR="/nonexistent/qemu-system-x86_64",
            http_proxy=proxy.url,
            https_proxy=proxy.url,
            no_proxy="127.0.0.1",
        )

    def take_runtimes(self):
        """Those that the tests provide, and the cache that has the micro-VM's disks."""
        for name in ("DOCKER_HOST", "STOCKADE_RUNSC", "STOCKADE_HYPERVISOR", "STOCKADE_EMULATE"):
            self.variables[name] = os.environ.get(name)
        self.variables["XDG_CACHE_HOME"] = os.environ.get(
            "XDG_CACHE_HOME", os.path.expanduser("~/.cache")
        )

    def save(self, name, text):
        return self.write(self.project / name, text)

    def load(self, name):
        return (self.project / name).read_text()

    def install(self, name, script):
        self.write(self.bin / name, f"#!/bin/sh\n{script}\n", 0o755)

    def install_python(self, name, arguments):
        self.install(name, f'PYTHONPATH={ROOT} exec {sys.executable} {arguments} "$@"')

    def offer(self, *names):
        """Writes a tools.py whose tools take any arguments."""
        schema = {"type": "object", "additionalProperties": True}
        tool = f"stockade.Tool(lambda **_: 1, name=name, schema={schema})"
        self.save("tools.py", f"import stockade\nTOOLS = [{tool} for name in {names}]")

    def type(self, command, *, given="", status=0, prefix=()):
        """Gives the output of a line of shell."""
        done = subprocess.run(
            [*prefix, "bash", "-e", "-o", "pipefail", "-c", command],
            cwd=self.project,
            env={name: str(value) for name, value in self.variables.items() if value is not None},
            input=given,
            capture_output=True,
            text=True,
            start_new_session=True,
        )
        assert done.returncode == status, f"{command}\n{done.stdout}{done.stderr}"
        return done.stdout

    def adopt(self, policy, *warnings):
        """Saves it as policy.toml, which may draw only these warnings. Gives what it means."""
        self.save("policy.toml", policy)
        report = json.loads(self.type("stockade policy check policy.toml --json"))
        assert all(text.startswith(warnings) for text in report["warnings"]), report["warnings"]
        return report["policy"]

    def result(self, code, *options):
        """Of a run under policy.toml."""
        tools = ["--tools", "tools.py"] if (self.project / "tools.py").exists() else []
        done = self("run", "--json", "--policy", "policy.toml", *tools, *options, "-c", code)
        result = json.loads(done.stdout)
        assert result["ok"], done.stdout + done.stderr
        return result

    def expect(self, *pairs):
        """Each is an expression of JavaScript, and "ok" or the rule that denies it."""
        code = ATTEMPTS % ", ".join(f"async () => {attempt}" for attempt, _ in pairs)
        result = self.result(code, "-l", "js")
        rules = (denial["rule"] for denial in result["denials"])
        found = ["ok" if outcome == "ok" else next(rules, outcome) for outcome in result["value"]]
        assert found == [rule for _, rule in pairs], found
