"""A sandbox as one tool of a model's."""

import json
from collections.abc import Mapping
from typing import Any, Unpack

from .._errors import InvalidInput, TierUnavailable
from ._core import Adapter, Options, Source, run_awaited


class CodeTool(Adapter):
    """The tool `run_code(code, language)`. Its description has the signatures of the host's tools.

    Args:
        policy: As Sandbox takes it, with Sandbox's other arguments; or an open Sandbox.
    """

    name = "run_code"

    def __init__(self, policy: Source = None, **options: Unpack[Options]) -> None:
        super().__init__(policy, **options)
        self.description = self.sandbox.prompt()
        languages = ["python", "javascript"]
        try:
            self.sandbox.prompt("shell")
            languages.append("shell")
        except TierUnavailable:
            pass
        self.parameters: dict[str, Any] = {
            "type": "object",
            "properties": {
                "code": {"type": "string", "description": "The program"},
                "language": {"type": "string", "enum": languages, "default": "python"},
            },
            "required": ["code"],
            "additionalProperties": False,
        }

    def run(self, arguments: Mapping[str, Any] | str) -> str:
        """Takes the model's arguments, as a dict or as JSON. Its mistakes come back as text."""
        try:
            return str(self.sandbox.run(*_read(arguments)))
        except (InvalidInput, TierUnavailable) as error:
            return f"Error: {error}"

    async def arun(self, arguments: Mapping[str, Any] | str) -> str:
        """As `run`. Cancelling the task cancels the run."""
        try:
            return str(await run_awaited(self.sandbox, *_read(arguments)))
        except (InvalidInput, TierUnavailable) as error:
            return f"Error: {error}"

    def for_anthropic(self) -> dict[str, Any]:
        """An entry of `tools` in the Messages API."""
        return {"name": self.name, "description": self.description, "input_schema": self.parameters}

    def for_openai(self) -> dict[str, Any]:
        """An entry of `tools` in the Responses API."""
        return {"type": "function", **self._as_function(), "strict": False}

    def for_openai_chat(self) -> dict[str, Any]:
        """An entry of `tools` in the Chat Completions API."""
        return {"type": "function", "function": self._as_function()}

    def _as_function(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, "parameters": self.parameters}


def _read(arguments: object) -> tuple[str, str]:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"the arguments are not JSON: {error}") from None
    given = dict(arguments) if isinstance(arguments, Mapping) else {}
    code, language = given.pop("code", None), given.pop("language", None) or "python"
    if given or not isinstance(code, str) or not isinstance(language, str):
        raise InvalidInput('the arguments are "code" and, if it is not Python, "language": as text')
    return code, language
