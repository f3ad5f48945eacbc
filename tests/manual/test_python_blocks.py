"""The blocks of Python and JavaScript, for the host and for guests."""

import json
import re

import pytest

import stockade
from tests.manual.blocks import shown
from tests.manual.host_code import execute
from tests.manual.stand_ins import get_weather, transfer_money

needs_linux = pytest.mark.tiers("process", reason="it needs Linux programs")
on_the_default_tiers = pytest.mark.tiers("wasm", "process", reason="the others run the same guests")


@pytest.fixture
def box(tier):
    with stockade.Sandbox(tools=[get_weather], tier=tier) as opened:
        yield opened


def test_a_wrong_comment_fails():
    assert execute("6 * 7  # 42\nprint(1, 2)  # Prose.").values == [42, "1 2"]
    with pytest.raises(AssertionError, match="gives 42, and says 41"):
        execute("6 * 7  # 41")


def test_the_first_example():
    assert execute(shown("README.md", "import stockade").text).values[-1] == "timeout"


def test_the_sdks_first_example():
    [printed] = execute(shown("sdk.md", "print(result.status").text).values
    assert re.fullmatch(r"ok \{'sent': 50(\.0)?\}", printed)


def test_switching_from_amla_sandbox():
    done = execute(shown("sdk.md", "create_sandbox_tool").text, transfer_money=transfer_money)
    assert json.loads(*done.values) == {"sent": 50}
    assert "but it is 5000" in done.sandbox.run("await transfer_money({to: 'bob', amount: 5000})")


def test_a_fork():
    assert execute(shown("fork.md", "box.fork()").text, stockade=stockade).values[1].ok


@needs_linux
def test_a_background_process(box):
    printed, fetched = execute(shown("sdk.md", "box.start(").text, box=box).values
    assert "Serving HTTP" in printed
    assert fetched.value == 200


@needs_linux
def test_the_shell(box):
    _, weather = execute(shown("shell.md", "tool get_weather").text, box=box).values
    assert weather.stdout == "15\n"
    assert box.run("echo $PWD $count", "shell").stdout == "/tmp 3\n"


@on_the_default_tiers
def test_moving_files(box, reader):
    reader.save("sales.csv", "1,2\n")
    code = "import os, shutil; os.mkdir('out'); shutil.copy('in/sales.csv', 'out')"
    done = execute(shown("files.md", "box.files.upload").text, box=box, code=code)
    assert "/workspace/out/sales.csv 4" in done.values
    assert reader.load("report/sales.csv") == "1,2\n"


@needs_linux
def test_a_figure(box):
    def steady(figure):
        """Which source counts, and so how well, depends on the host."""
        return re.sub(r"\d+|'\w+'|True|False", "…", figure)

    result = box.run("open('file', 'w').close()")
    execute(shown("monitor.md", "usage.figures").text, steady=steady, result=result)


@on_the_default_tiers
def test_a_guests_python(box):
    assert box.run(shown("python.md", "asyncio.gather").text).value == {"Paris": 18, "Lima": 24}


@on_the_default_tiers
def test_a_guests_javascript(box):
    box.files.write("cities.txt", "Paris\nLima\n")
    result = box.run(shown("javascript.md", "Promise.all").text, "javascript")
    assert result.value == [{"city": "Lima", "temp": 24}]
