"""The blocking API."""

from __future__ import annotations

from ._blocking_session import BlockingSession
from ._files import Files
from ._process import Process
from ._process_steps import ProcessSteps, start_request
from ._result import Result
from ._session import connect_to
from ._values import decode, parse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

    from ._calls import Approver
    from ._events import OnEvent
    from ._policy import PolicyLike
    from ._process_steps import Command
    from ._session import OnOutput


class Sandbox:
    """Runs code behind a wall. Variables and files last until `close`. Safe for many threads.

    Args:
        policy: A path, a dict of the TOML's shape, or a Policy.
        tools: Sync or async callables, LangChain tools, or Tool objects.
        tier: Pins one tier.
        approve: Decides the calls that need approval. Only True approves.
        on_event: Gets each audit record, as a dict.
        url: Of a `stockade serve`, whose policy `policy` can then only narrow.
        api_key: That server's; by default STOCKADE_API_KEY.
    """

    def __init__(
        self,
        policy: PolicyLike = None,
        *,
        tools: Iterable[object] = (),
        tier: str | None = None,
        approve: Approver | None = None,
        on_event: OnEvent | None = None,
        url: str | None = None,
        api_key: str | None = None,
    ) -> None:
        connect = connect_to(url, api_key)
        self._session = BlockingSession(policy, tools, tier, approve, on_event, connect)
        self._session.open()

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def files(self) -> Files:
        return Files(self._session)

    def run(
        self,
        code: str,
        language: str = "python",
        *,
        inputs: Mapping[str, object] | None = None,
        stdin: str | bytes | None = None,
        timeout: float | None = None,
        on_output: OnOutput | None = None,
    ) -> Result:
        """Runs code. What the code does never raises here: it is in the Result.

        Args:
            inputs: Become variables.
            timeout: In seconds. It cannot exceed one that the policy states.
            on_output: Gets "stdout" or "stderr" and the text, as it is printed.
        """
        request = self._session.run_request(code, language, inputs, stdin, timeout, on_output, None)
        self._session.ask(request, on_output)
        return Result(request.reply, request.answer["result"])

    def start(self, command: Command) -> Process:
        """Starts a background process in /workspace: text for bash, or a list of arguments."""
        started = self._session.ask(start_request(self._session, command))
        return Process(ProcessSteps(self._session, started))

    def fork(self) -> Sandbox:
        """An independent copy of the variables and files, which shares budgets and marks."""
        child = Sandbox.__new__(Sandbox)
        child._session = self._session.for_fork()
        child._session.open()
        return child

    def cancel(self) -> None:
        """Ends the current run, and those that wait for their turn."""
        self._session.ask(self._session.request("cancel"))

    def reset(self) -> None:
        """Clears variables and files. Budgets and marks stay."""
        self._session.ask(self._session.request("reset"))

    def close(self) -> None:
        """Ends the sandbox. Closing it again does nothing."""
        self._session.close()

    def prompt(self, language: str = "python") -> str:
        """Text for a model: the tools' signatures, their rules and the limits."""
        return self._session.ask(self._session.prompt_request(language)).reply.decode()

    def budgets(self) -> dict[str, dict[str, Any]]:
        """What is left, as {tool: {"calls": 7, "total": {"amount": 900}}}."""
        reply = self._session.ask(self._session.request("budgets")).reply
        return dict(decode(reply))

    def events(self) -> list[dict[str, Any]]:
        """This sandbox's latest audit records."""
        reply = self._session.ask(self._session.request("events")).reply
        return list(parse(reply.decode()))


def run(
    code: str,
    language: str = "python",
    *,
    policy: PolicyLike = None,
    tools: Iterable[object] = (),
    tier: str | None = None,
    url: str | None = None,
    api_key: str | None = None,
    inputs: Mapping[str, object] | None = None,
    stdin: str | bytes | None = None,
    timeout: float | None = None,
    on_output: OnOutput | None = None,
) -> Result:
    """One run in a fresh sandbox, with full budgets."""
    with Sandbox(policy, tools=tools, tier=tier, url=url, api_key=api_key) as box:
        return box.run(
            code, language, inputs=inputs, stdin=stdin, timeout=timeout, on_output=on_output
        )
