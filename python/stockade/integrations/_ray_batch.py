"""Runs the jobs of `stockade batch --ray`, and answers each exactly once.

The command sends {"op": "job", "id", ...} with the fields and the body of a `run` request, and
{"op": "cancel"}. An answer is {"id", "status"} with the result, or {"id", "code"} with a message.
One with "if_lost" is only for the case that this process ends before the real one.
"""

import json
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from .._errors import InvalidInput, PolicyError, StockadeError, SupervisorLost, TierUnavailable
from .._helper import Command
from .._policy import Policy
from .._sandbox import Sandbox
from .._tool_host import load_tools
from .._values import decode

_ATTEMPTS = 4
_CODES: dict[type, str] = {
    InvalidInput: "invalid",
    PolicyError: "policy",
    TierUnavailable: "tier_unavailable",
}


def _without_result(
    status: str, kind: str, message: str, calls: list[dict[str, Any]]
) -> dict[str, Any]:
    usage = {"wall_ms": 0.0, "cpu_ms": 0.0, "peak_memory_bytes": 0, "syscalls": 0, "figures": {}}
    return {
        "status": status,
        "ok": False,
        "value": None,
        "stdout": "",
        "stderr": "",
        "dropped_bytes": 0,
        "exit_code": 125,
        "error": {"type": kind, "message": message, "traceback": ""},
        "denials": [],
        "tool_calls": calls,
        "files": [],
        "displays": [],
        "tier": None,
        "usage": usage,
        "state_lost": True,
        "left_behind": [],
    }


class _Calls:
    """A job's tool calls. The record of each comes down the link before the call itself does."""

    def __init__(self, on_first: Callable[["_Calls"], None]) -> None:
        self._on_first = on_first
        self.made: dict[int, dict[str, Any]] = {}

    def note(self, record: dict[str, Any]) -> None:
        if record["event"] == "tool.call":
            call = {"tool": record["tool"], "arguments": record.get("arguments", {})}
            self.made[record["call"]] = {**call, "outcome": "unknown"}
            if len(self.made) == 1:
                self._on_first(self)
        elif record["event"] == "tool.result" and record["call"] in self.made:
            self.made[record["call"]]["outcome"] = record["outcome"]

    def lost(self, why: str, cause: str) -> dict[str, Any]:
        message = f"this job was not run again, because {why} ({cause})"
        return _without_result("lost", "NodeLost", message, list(self.made.values()))


def _was_cut_off(result: dict[str, Any]) -> bool:
    """A batch runs these again when it resumes. A dying node may lose a worker before its link."""
    if result["status"] == "killed":
        return not re.match("the monitor|.* by an operator", result["error"]["message"])
    return bool(result["status"] == "cancelled")


class _Batch:
    def __init__(self, command: Command) -> None:
        from .ray import Pool

        self._command, self._settings = command, command.settings
        tools = self._settings["tools"]
        self._tools = [] if tools is None else load_tools(Path(tools))
        self._policy = Policy.__new__(Policy)  # The nodes check it, with their own secrets.
        self._policy._source = self._settings["policy"]
        self.pool = Pool(self._settings["address"])
        self._running: set[Sandbox] = set()
        self._is_cancelled = False

    def cancel(self) -> None:
        self._is_cancelled = True
        for box in self._running.copy():
            box._session.supervisor.send_and_forget(
                f'"op":"cancel","sandbox":{box._session.number}'
            )

    def serve(self, job: dict[str, Any], body: bytes) -> None:
        try:
            self._answer(job, self._run_to_a_result(job, body))
        except Exception as error:
            self._command.send(
                {"id": job["id"], "code": _CODES.get(type(error), "internal")}, str(error)
            )

    def _answer(self, job: dict[str, Any], result: dict[str, Any], if_lost: bool = False) -> None:
        head = {"id": job["id"], "status": result["status"], "if_lost": if_lost}
        self._command.send(head, json.dumps(result, separators=(",", ":")))

    def _run_to_a_result(self, job: dict[str, Any], body: bytes) -> dict[str, Any]:
        def warn(calls: _Calls) -> None:
            self._answer(job, calls.lost("it may have had effects", "Ray's driver ended"), True)

        for attempts_left in reversed(range(_ATTEMPTS)):
            calls = _Calls(on_first=warn)
            try:
                box = self.pool.sandbox(
                    self._policy,
                    tools=self._tools,
                    tier=self._settings["tier"],
                    on_event=calls.note if self._tools else None,
                )
            except SupervisorLost:
                if attempts_left:
                    continue
                raise
            acts_on_its_node = self._settings["acts_on_its_node"] and not self._is_cancelled
            if acts_on_its_node:
                warn(calls)
            try:
                result = self._run(box, job, body)
                if not _was_cut_off(result):
                    return result
                cause = result["error"]["message"]
            except StockadeError as error:
                if not calls.made and not isinstance(error, SupervisorLost):
                    raise
                cause = str(error)
            if calls.made:
                return calls.lost("it had called tools", cause)
            if acts_on_its_node:
                return calls.lost("the policy lets it act outside its sandbox", cause)
            if self._is_cancelled:
                return _without_result("cancelled", "Cancelled", cause, [])
        return calls.lost(f"it has been tried {_ATTEMPTS} times", cause)

    def _run(self, box: Sandbox, job: dict[str, Any], body: bytes) -> dict[str, Any]:
        code_end = job["code_size"]
        inputs_end = code_end + job["inputs_size"]
        self._running.add(box)
        try:
            if self._is_cancelled:
                return _without_result("cancelled", "Cancelled", "the batch was stopped", [])
            return box.run(
                body[:code_end].decode(),
                job["language"],
                inputs=_read_inputs(body[code_end:inputs_end]),
                stdin=body[inputs_end:],
                timeout=job["timeout"],
            ).to_dict()
        finally:
            self._running.discard(box)
            box.close()


def _read_inputs(text: bytes) -> Any:
    try:
        return decode(text, strict=True) if text else None
    except ValueError as error:
        raise InvalidInput(f"its inputs cannot be read: {error}") from None


def main() -> None:
    command = Command()
    try:
        batch = _Batch(command)
        command.send({"op": "ready", "cpus": batch.pool.cpus})
    except StockadeError as error:
        command.send({"op": "failed"}, str(error))
        for _ in command.packets():
            pass
        return
    for head, body in command.packets():
        if head["op"] == "cancel":
            batch.cancel()
        else:
            threading.Thread(target=batch.serve, args=(head, body), daemon=True).start()
    with suppress(StockadeError):
        batch.pool.close()


if __name__ == "__main__":
    main()
