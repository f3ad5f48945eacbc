"""What the prompt tells a model is true of the tiers that the sandbox may use."""

import re

import pytest

import stockade

needs_process = pytest.mark.tiers("process", reason="the default policy moves there")


def order(items: list[str], express: bool = False, note: str | None = None) -> int:
    """Orders goods."""
    return len(items) + express


def test_in_wasm_alone_it_promises_no_packages_and_no_programs():
    with stockade.Sandbox(tier="wasm") as box:
        for language in ("python", "javascript"):
            assert "no other packages" in box.prompt(language)
            assert "no way to start other programs" in box.prompt(language)
        with pytest.raises(stockade.TierUnavailable, match="shell"):
            box.prompt("shell")


@needs_process
def test_the_packages_that_it_names_can_be_imported():
    with stockade.Sandbox() as box:
        prompt = box.prompt()
        assert "You can start other programs" in prompt
        assert box.run("1").tier == "wasm"
        names = re.search(r"among them (.*?)\.", prompt)[1].split(", ")
        assert "pandas" in names
        code = "import subprocess, importlib.util as u; [n for n in names if not u.find_spec(n)]"
        assert box.run(code, inputs={"names": names}).value == []


@needs_process
def test_it_promises_node_exactly_if_there_is_one():
    with stockade.Sandbox() as box:
        promised = "Node's built-in modules" in box.prompt("js")
        assert box.run("require('child_process').execSync('true')", "js").ok == promised


@needs_process
def test_the_shell_prompt_shows_commands_that_work():
    with stockade.Sandbox({"tools": {"order": {"max_calls": 3}}}, tools=[order]) as box:
        assert (
            "# Orders goods.\n# Rule: At most 3 calls.\ntool order --items <string[]> "
            "[--express <boolean = false>] [--note <string | null = null>]  # -> number\n"
        ) in box.prompt("bash")
        result = box.run("""tool order --items '["a", "b"]' --express true""", "shell")
        assert result.stdout == "3\n"
