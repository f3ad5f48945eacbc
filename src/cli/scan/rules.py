"""The kinds of finding, and what to use in place of each."""

from typing import Literal, NamedTuple

from .values import Origin

Level = Literal["high", "medium", "low"]


class Rule(NamedTuple):
    name: str
    title: str
    replacement: str


class Verdict(NamedTuple):
    rule: Rule
    level: Level
    message: str
    origin: Origin | None = None


PYTHON = Rule(
    "python-code",
    "Text is run as Python",
    "stockade.run(code), or stockade.Sandbox() to keep variables between runs",
)
SHELL = Rule(
    "shell-command",
    "Text is run by a shell",
    'stockade.run(command, "shell")',
)
PROGRAM = Rule(
    "program",
    "A program is started",
    "stockade exec -- PROGRAM ARGUMENT..., or stockade.run(code, language)",
)
LANGCHAIN = Rule(
    "langchain-executor",
    "A LangChain component runs a model's code on the host",
    "StockadeTool() of stockade.integrations.langchain as the agent's tool",
)
EXECUTOR = Rule(
    "agent-executor",
    "An agent framework runs a model's code on the host",
    "the framework's adapter in stockade.integrations, or its CodeTool",
)
