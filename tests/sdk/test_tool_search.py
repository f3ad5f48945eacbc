"""With many tools, the prompt names them and the model searches."""

import pytest

import stockade


def create_issue(title: str, labels: list[str]) -> int:
    """Opens a ticket in the tracker."""
    return 7


def delete_issue(number: int) -> None:
    """Removes a ticket."""


def fillers(count):
    return [stockade.Tool(lambda: 0, name=f"filler.number{n}") for n in range(count)]


POLICY = {"tools": {"filler.*": {}, "create_issue": {"max_calls": 3}}}


@pytest.fixture
def box():
    with stockade.Sandbox(POLICY, tools=[*fillers(30), create_issue, delete_issue]) as opened:
        yield opened


def test_the_prompt_has_names_and_no_signatures(box):
    prompt = box.prompt()
    assert "There are 31 tools: filler.number0, " in prompt
    assert "async def search_tools(query: str" in prompt
    assert "labels" not in prompt
    assert "delete_issue" not in prompt


def test_a_search_gives_the_allowed_tools_with_their_rules(box):
    found = box.run("search_tools('Create tickets')").value
    assert found.startswith("async def create_issue(title: str, labels: list[str]) -> int:")
    assert "Rule:" in found
    assert "delete_issue" not in found + box.run("search_tools('delete_issue')").value
    found = box.run("await search_tools({query: 'issue', language: 'javascript'})", "js").value
    assert "function create_issue(args: {title: string" in found


def test_a_search_is_short(box):
    assert box.run("search_tools('filler')").value.count("async def") == 8
    assert box.run("search_tools('filler.number1')").value.count("async def") == 1
    assert box.run("search_tools('weather')").value.startswith("No tool fits")


def test_with_few_tools_or_its_name_taken_all_are_declared():
    with stockade.Sandbox(tools=fillers(30)) as box:
        assert box.prompt().count("async def filler") == 30
        assert box.run("search_tools").error.type == "NameError"
    own = stockade.Tool(lambda: "mine", name="search_tools")
    with stockade.Sandbox(tools=[*fillers(31), own]) as box:
        assert box.prompt().count("async def filler") == 31
        assert box.run("search_tools()").value == "mine"
