"""`stockade scan` on the sources of real agent frameworks. Needs PyPI."""

import json
import subprocess
import sys

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

PACKAGES = [
    "autogen-ext==0.7.5",
    "langchain-experimental==0.4.2",
    "smolagents==1.26.0",
    "swe-rex==1.4.0",
]
EXPECTED = {
    "autogen_ext/code_executors/__init__.py:80": "high",
    "autogen_ext/code_executors/local/__init__.py:427": "high",
    "langchain_experimental/agents/agent_toolkits/pandas/base.py:293": "high",
    "langchain_experimental/llm_bash/base.py:40": "high",
    "langchain_experimental/llm_bash/bash.py:131": "medium",
    "langchain_experimental/llm_symbolic_math/base.py:109": "high",
    "langchain_experimental/pal_chain/base.py:240": "high",
    "langchain_experimental/tools/python/tool.py:129": "high",
    "langchain_experimental/utilities/python.py:55": "medium",
    "langchain_experimental/video_captioning/services/audio_service.py:52": "low",
    "smolagents/agents.py:1603": "high",
    "smolagents/local_python_executor.py:151": None,  # "os.system", in a list of names.
    "smolagents/tools.py:575": "medium",
    "swerex/deployment/docker.py:39": "low",
    "swerex/deployment/local.py:56": "high",
    "swerex/runtime/local.py:305": "medium",
    "swerex/runtime/local.py:426": "medium",
}


def test_the_frameworks_own_executors_are_found(cli):
    folder = cli.folder / "site-packages"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    subprocess.run([*pip, "--only-binary", ":all:", "--target", folder, *PACKAGES], check=True)
    done = cli("scan", "site-packages", "--all", "--json")
    report = json.loads(done.stdout)
    levels = {
        f"{one['path'].removeprefix('site-packages/')}:{one['line']}": one["level"]
        for one in report["findings"]
    }
    assert (done.returncode, report["unscanned"]) == (1, [])
    assert {place: levels.get(place) for place in EXPECTED} == EXPECTED
    assert report["counts"] == {"high": 26, "medium": 11, "low": 16}
