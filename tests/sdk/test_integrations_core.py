"""What the adapters share. tests/integrations has their frameworks."""

import asyncio
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import stockade
from stockade.integrations import CodeTool
from stockade.integrations._commands import as_script, merged_output

ROOT = Path(__file__).parents[2]
ADAPTERS = sorted(path.stem for path in ROOT.glob("python/stockade/integrations/[a-z]*.py"))


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_a_missing_framework_names_its_extra(adapter):
    extra = adapter.replace("_", "-")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert extra in project["optional-dependencies"]
    script = (
        f"import sys; sys.path.append({str(ROOT / 'python')!r})\nimport stockade.integrations\n"
        f"try: import stockade.integrations.{adapter}\nexcept ImportError as error: print(error)"
    )
    printed = subprocess.check_output([sys.executable, "-S", "-c", script], text=True)
    assert f"pip install 'stockade[{extra}]'" in printed


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ({"code": "6 * 7", "language": None}, "42"),
        ('{"code": "[1].length", "language": "js"}', "1"),
        ('{"code": ', "Error: the arguments are not JSON"),
        ("[]", "Error: the arguments are"),
        ({"code": "1", "lang": "js"}, "Error: the arguments are"),
        ({"code": "1", "language": "cobol"}, "Error: unknown language"),
        ({"code": "ls", "language": "shell"}, "Error: the wasm tier cannot run shell"),
    ],
)
def test_a_models_mistakes_come_back_as_text(arguments, text):
    with CodeTool(tier="wasm") as tool:
        assert tool.parameters["properties"]["language"]["enum"] == ["python", "javascript"]
        assert tool.run(arguments).startswith(text)
        assert asyncio.run(tool.arun(arguments)).startswith(text)


def test_a_borrowed_sandbox_stays_open():
    with stockade.Sandbox(tier="wasm") as box:
        with CodeTool(box) as tool:
            tool.run({"code": "x = 1"})
        assert box.run("x").value == 1
        with pytest.raises(TypeError, match="pass tools to the Sandbox"):
            CodeTool(box, tools=[])


def test_an_awaited_run_uses_the_callers_loop_and_is_cancelled_alone():
    async def main():
        started, events = asyncio.Event(), []

        async def begin() -> None:
            started.set()

        with CodeTool(tier="wasm", tools=[begin], on_event=events.append) as tool:
            slow = asyncio.create_task(tool.arun({"code": "x = 3; begin()\nwhile True: pass"}))
            await started.wait()
            waiting = asyncio.create_task(tool.arun({"code": "x"}))
            await asyncio.sleep(0)
            slow.cancel()
            assert await waiting == "3"
            assert [one["status"] for one in events if one["event"] == "run.end"] == [
                "cancelled",
                "ok",
            ]

    asyncio.run(main())


@pytest.mark.tiers("process", reason="it needs a shell")
def test_a_commands_words_stay_words(tier):
    text = "a'b\" $(touch x) `y`\r\n```sh\nz\n```\n\\"
    with stockade.Sandbox(tier=tier) as box:
        assert box.run(as_script(["printf", "%s", text]), "shell").stdout == text
        assert box.run(as_script('printf %s "$V"', variables={"V": text}), "shell").stdout == text
        assert box.run(as_script("cd /tmp; v=1; exit 3"), "shell").exit_code == 3
        assert box.run('echo "$PWD$v"; ls', "shell").stdout == "/workspace\n"
        slow = box.run(as_script("printf a; sleep 9"), "shell", timeout=1)
        assert merged_output(slow).startswith("a\n[Timeout: ")
