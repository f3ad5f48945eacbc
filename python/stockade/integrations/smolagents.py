"""smolagents: `CodeAgent(tools, model, executor=StockadeExecutor("policy.toml"))`."""

import inspect
from typing import Any, Unpack

from .._errors import StockadeError
from .._result import Result
from .._sandbox import Sandbox
from .._tool import Tool
from ._core import Options, PolicyArgument, needs_extra, reusable

with needs_extra("smolagents"):
    from smolagents.local_python_executor import CodeOutput, InterpreterError, PythonExecutor

# final_answer ends the run, so it lives in the guest, and needs no rule in the policy.
_ANSWERED = 86
_PRELUDE = f"""
def final_answer(*args, **kwargs):
    global _final_answer
    _final_answer = (args, kwargs)
    raise SystemExit({_ANSWERED})
"""
_TAKE_ANSWER = "globals().pop('_final_answer', None)"


class StockadeExecutor(PythonExecutor):
    """The agent's code runs in the sandbox. Its tools stay on the host, behind the policy.

    The sandbox opens when the agent first runs, and anew if the agent's tools have changed.
    """

    def __init__(self, policy: PolicyArgument = None, **options: Unpack[Options]) -> None:
        self._policy, self._options = policy, reusable(options)
        self._tools: dict[str, Any] = {}
        self._variables: dict[str, Any] = {}
        self._sandbox: Sandbox | None = None

    @property
    def sandbox(self) -> Sandbox:
        if self._sandbox is None:
            own = [
                _adopt(name, tool) for name, tool in self._tools.items() if name != "final_answer"
            ]
            options: Options = {**self._options, "tools": [*self._options["tools"], *own]}
            self._sandbox = Sandbox(self._policy, **options)
            self._prepare()
        return self._sandbox

    def send_tools(self, tools: dict[str, Any]) -> None:
        if tools != self._tools:
            self.cleanup()
            self._tools = dict(tools)
        _ = self.sandbox  # So that a fault in the policy stops the agent, and not each step.

    def send_variables(self, variables: dict[str, Any]) -> None:
        self._variables = dict(variables)
        if self._sandbox is not None:
            self._prepare()

    def __call__(self, code_action: str) -> CodeOutput:
        result = self.sandbox.run(code_action)
        answer = self.sandbox.run(_TAKE_ANSWER).value if result.exit_code == _ANSWERED else None
        if result.state_lost:
            self._prepare()
        if answer is not None:
            args, kwargs = answer
            check = self._tools.get("final_answer", lambda answer: answer)
            return CodeOutput(check(*args, **kwargs), result.stdout + result.stderr, True)
        if not result.ok:
            raise InterpreterError(str(result))
        return CodeOutput(result.value, _logs(result), False)

    def cleanup(self) -> None:
        """Closes the sandbox. The agent calls it on leaving `with`."""
        if self._sandbox is not None:
            self._sandbox.close()
            self._sandbox = None

    def _prepare(self) -> None:
        result = self.sandbox.run(_PRELUDE, inputs=self._variables)
        if not result.ok:
            raise StockadeError(f"the sandbox cannot take the agent's variables: {result}")


def _logs(result: Result) -> str:
    """All but the value, which the agent shows itself."""
    return result._text(None).removesuffix("[no output]")


def _adopt(name: str, tool: Any) -> Tool:
    """For a tool or a managed agent. Defaults go into the schema, where the gate checks them."""
    declared = inspect.signature(tool.forward).parameters if hasattr(tool, "forward") else {}
    properties, required = {}, []
    for argument, given in tool.inputs.items():
        schema = properties[argument] = _as_json_schema(given)
        default = declared[argument].default if argument in declared else inspect.Parameter.empty
        if isinstance(default, str | int | float):
            schema["default"] = default
        elif not given.get("nullable"):
            required.append(argument)

    def call(**arguments: object) -> object:
        return tool(**arguments)

    parameters = {"type": "object", "properties": properties, "required": required}
    return Tool(call, name, tool.description, parameters)


def _as_json_schema(given: Any) -> Any:
    """Drops the types that only smolagents has, which then allow any value."""
    if isinstance(given, list):
        return [_as_json_schema(item) for item in given]
    if not isinstance(given, dict):
        return given
    types = given.get("type")
    names = types if isinstance(types, list) else [types]
    is_foreign = any(name in ("any", "image", "audio") for name in names)
    return {
        key: _as_json_schema(value)
        for key, value in given.items()
        if key != "type" or not is_foreign
    }
