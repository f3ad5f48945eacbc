"""A sandbox as one tool that takes code and gives text, in the manner of amla-sandbox."""

from __future__ import annotations

import binascii
import json
from collections.abc import Mapping

from ._errors import InvalidInput, PolicyError, StockadeError, TierUnavailable
from ._policy import Policy, dump_source, source_of
from ._sandbox import Sandbox
from ._tool import as_tools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from ._policy import PolicyLike
    from ._tool import Tool


class SandboxTool:
    """Made by `create_sandbox_tool`. Variables, files and budgets last from run to run."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox

    def __enter__(self) -> SandboxTool:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.sandbox.close()

    def run(self, code: str, language: str = "javascript", stdin: str | bytes | None = None) -> str:
        """Returns what was printed, then the value as JSON, or the error."""
        try:
            result = self.sandbox.run(code, language, stdin=stdin)
        except (InvalidInput, TierUnavailable) as error:
            # The model chose the code and the language, so it is the one to tell.
            return f"Error: {error}"
        value = result.to_dict()["value"]
        return result._text(None if value is None else json.dumps(value, ensure_ascii=False))

    def get_system_prompt(self, language: str = "javascript") -> str:
        """Text for a model: the tools' signatures, their rules and the limits."""
        return self.sandbox.prompt(language)

    def as_langchain_tool(self) -> Any:
        """Returns a LangChain tool named "sandbox". Needs langchain-core."""
        try:
            from langchain_core.tools import StructuredTool
        except ImportError as error:
            raise StockadeError("this needs LangChain: pip install langchain-core") from error

        def sandbox(code: str, language: str = "javascript") -> str:
            return self.run(code, language)

        try:
            self.get_system_prompt("shell")
            others = ', "python" or "shell"'
        except TierUnavailable:
            others = ' or "python"'
        description = (
            f'Runs code in a sandbox. The language is "javascript" (the default){others}. '
            f"Returns what was printed, then the value or the error.\n\n{self.get_system_prompt()}"
        )
        return StructuredTool.from_function(sandbox, description=description)


def create_sandbox_tool(
    tools: Iterable[object] = (),
    *,
    constraints: Mapping[str, Mapping[str, Any]] | None = None,
    max_calls: int | Mapping[str, int] | None = None,
    policy: PolicyLike = None,
) -> SandboxTool:
    """Makes a sandbox with these tools. Those that the rules do not name are allowed.

    Args:
        constraints: By tool and argument, as in {"transfer_money": {"amount": "<=1000"}}.
        max_calls: For each tool, or by tool.
        policy: For all else. It may have rules for tools only if the other two are not given.
    """
    registered = as_tools(tools)
    rules = _rules(registered, constraints or {}, max_calls)
    if rules:
        policy = _with_rules(policy, {"*": {}, **rules})
    return SandboxTool(Sandbox(policy, tools=registered))


def _rules(
    tools: list[Tool],
    constraints: Mapping[str, Mapping[str, Any]],
    max_calls: int | Mapping[str, int] | None,
) -> dict[str, dict[str, Any]]:
    rules: dict[str, dict[str, Any]] = {
        name: {"arguments": arguments} for name, arguments in constraints.items()
    }
    if max_calls is not None:
        if not isinstance(max_calls, Mapping):
            max_calls = dict.fromkeys((tool.name for tool in tools), max_calls)
        for name, count in max_calls.items():
            rules.setdefault(name, {})["max_calls"] = count
    return rules


def _with_rules(policy: PolicyLike, rules: dict[str, dict[str, Any]]) -> Policy:
    source = json.loads(source_of({} if policy is None else policy))
    if "data" in source:
        # First by the supervisor, whose errors name the line.
        Policy._from_source(dump_source(source))
        source["document"] = _parse_file(binascii.a2b_base64(source.pop("data")))
    # A further entry would allow a tool that the policy denies by leaving it out.
    if "tools" in source["document"]:
        raise PolicyError(
            "the policy has its own [tools] table; move constraints and max_calls into it"
        )
    source["document"]["tools"] = rules
    return Policy._from_source(dump_source(source))


def _parse_file(data: bytes) -> Any:
    text = data.decode("utf-8-sig")
    if text.lstrip().startswith("{"):
        return json.loads(text)
    import tomllib

    return tomllib.loads(text)
