import asyncio

import pydantic
import pytest
from langchain_core.tools import BaseTool, StructuredTool, Tool, tool

import stockade
from stockade import create_sandbox_tool


def get_weather(city: str) -> dict:
    """Get the weather."""
    return {"city": city, "temp": 18}


def transfer_money(amount: float, currency: str = "USD") -> str:
    return "sent"


TOOLS = [get_weather, transfer_money]


def test_it_returns_what_was_printed_and_then_the_value_as_json():
    with create_sandbox_tool(tools=[get_weather]) as sandbox:
        code = "const w = await get_weather({city: 'SF'}); return w;"
        assert sandbox.run(code, language="javascript") == '{"city": "SF", "temp": 18}'
        assert sandbox.run("console.log('hi'); [true, null]") == "hi\n[true, null]"
        assert sandbox.run("print(input())", "python", stdin="é") == "é"


def test_it_never_raises_for_the_guest():
    with create_sandbox_tool() as sandbox:
        text = sandbox.run("console.log('so far'); throw new Error('boom')")
        assert text.startswith("so far\n")
        assert "Error: boom" in text
        assert "cobol" in sandbox.run("1", "cobol")


def test_shell_is_refused_in_words_where_the_policy_has_none():
    with create_sandbox_tool(policy={"tiers": ["wasm"]}) as sandbox:
        assert "cannot run shell" in sandbox.run("ls", "shell")
        assert "shell" not in sandbox.as_langchain_tool().description


@pytest.mark.tiers("process", reason="the default policy moves there")
def test_shell_runs_under_the_same_constraints():
    with create_sandbox_tool(TOOLS, constraints={"transfer_money": {"amount": "<=9"}}) as sandbox:
        assert "sent" in sandbox.run("tool transfer_money --amount $(cat)", "shell", stdin="9")
        assert sandbox.run("tool transfer_money --amount 10", "bash").count("must be <= 9") == 1
        assert '"shell"' in sandbox.as_langchain_tool().description


def test_a_large_value_is_cut_at_the_output_limit():
    with create_sandbox_tool(policy={"limits": {"output": "100B"}}) as sandbox:
        cut = "x" * 99 + "\n[the rest of the value was left out]"
        assert sandbox.run("'x'.repeat(2e6)") == f'"{cut}'
        result = sandbox.sandbox.run("'x' * 2_000_000")
        assert (str(result), len(result.value)) == (f"'{cut}", 2_000_000)


def test_constraints_apply_and_other_tools_are_allowed():
    constraints = {"transfer_money": {"amount": "<=1000", "currency": ["USD", "EUR"]}}
    with create_sandbox_tool(TOOLS, constraints=constraints) as sandbox:
        assert sandbox.run("await transfer_money({amount: 1000})") == '"sent"'
        assert "Denied" in sandbox.run("await transfer_money({amount: 1001})")
        assert "currency" in sandbox.run("await transfer_money({amount: 1, currency: 'GBP'})")
        assert sandbox.run("(await get_weather({city: 'SF'})).temp") == "18"
        assert "1000" in sandbox.get_system_prompt()
    with pytest.raises(stockade.PolicyError, match="transfer_money"):
        create_sandbox_tool(TOOLS, constraints={"transfer_mony": {"amount": "<1"}})


@pytest.mark.parametrize(
    ("max_calls", "denied"),
    [(1, [False, False, True, True]), ({"get_weather": 0}, [True, False] * 2)],
)
def test_max_calls_is_for_each_tool_or_by_tool(max_calls, denied):
    with create_sandbox_tool(TOOLS, max_calls=max_calls) as sandbox:
        calls = ["await get_weather('SF')", "await transfer_money(1)"] * 2
        assert ["Denied" in sandbox.run(code) for code in calls] == denied


def test_rules_are_added_to_a_policy_file(tmp_path):
    path = tmp_path / "policy.toml"
    path.write_text('[audit]\npath = "audit.jsonl"\n')
    with create_sandbox_tool(TOOLS, max_calls=0, policy=path) as sandbox:
        assert "Denied" in sandbox.run("await transfer_money(1)")
    assert "max_calls" in (tmp_path / "audit.jsonl").read_text()


def test_a_policys_own_tool_rules_are_never_widened():
    policy = {"tools": {"get_weather": {}}}
    with pytest.raises(stockade.PolicyError, match=r"\[tools\]"):
        create_sandbox_tool(TOOLS, max_calls=5, policy=policy)
    with create_sandbox_tool(TOOLS, policy=policy) as sandbox:
        assert "Denied" in sandbox.run("await transfer_money(1)")


def test_it_is_a_langchain_tool():
    langchain_tool = create_sandbox_tool([get_weather]).as_langchain_tool()
    assert isinstance(langchain_tool, BaseTool)
    assert "get_weather" in langchain_tool.description
    assert langchain_tool.invoke({"code": "(await get_weather({city: 'SF'})).temp"}) == "18"
    call = {"type": "tool_call", "id": "1", "name": "sandbox"}
    call["args"] = {"code": "2 ** 3", "language": "python"}
    assert asyncio.run(langchain_tool.ainvoke(call)).content == "8"


def test_langchain_tools_of_every_kind_can_be_called():
    class Item(pydantic.BaseModel):
        price: int

    @tool
    def total(items: list[Item], tip: int = 1) -> int:
        """Add up."""
        return sum(item.price for item in items) + tip

    @tool
    async def later(n: int) -> int:
        """Wait."""
        return await asyncio.sleep(0, n)

    class Negate(BaseTool):
        name: str = "negate"
        description: str = "Negate."

        def _run(self, n: int) -> int:
            return -n

    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    from_schema = StructuredTool(name="echo", description="", args_schema=schema, func=lambda n: n)
    single = Tool(name="shout", description="Shout.", func=lambda text: text.upper())
    tools = [total, later, Negate(), from_schema, single]
    with create_sandbox_tool(tools, constraints={"total": {"tip": "<5"}}) as sandbox:
        code = "[total([{'price': 2}]), later(4), negate(n=5), echo(6), shout('a')]"
        assert sandbox.run(code, "python") == '[3, 4, -5, 6, "A"]'
        assert "Denied" in sandbox.run("total([], 5)", "python")


def test_arguments_that_look_like_langchains_envelope_are_only_arguments():
    @tool
    def record(type: str, id: str = "") -> str:
        """Record something."""
        return type

    with create_sandbox_tool([record]) as sandbox:
        code = "record(type='tool_call', id='1')"
        assert sandbox.run(code, "python") == '"tool_call"'
