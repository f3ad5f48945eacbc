"""What a run gives back."""

from __future__ import annotations

from ._record import Record
from ._values import decode, parse, safe_repr

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    Status = Literal["ok", "error", "denied", "timeout", "limit", "killed", "cancelled"]


class RunError(Record):
    """Why a run did not end well. The traceback has the user's lines only."""

    __slots__ = ("message", "traceback", "type")
    type: str
    message: str
    traceback: str

    def __str__(self) -> str:
        return f"{self.type}: {self.message}" if self.message else self.type


class Denial(Record):
    """Something that the gate refused, whether or not the code caught the error."""

    __slots__ = ("kind", "message", "rule", "target")
    kind: Literal["tool", "file", "network", "database"]
    target: str
    rule: str
    message: str


class ToolCall(Record):
    """The outcome is "unknown" if the run ended while the tool was at work."""

    __slots__ = ("arguments", "outcome", "tool")
    tool: str
    arguments: dict[str, Any]
    outcome: Literal["ok", "error", "denied", "unknown"]


class Display(Record):
    """A rich output, such as a plot. The data is text for textual types, and otherwise bytes."""

    __slots__ = ("data", "mime")
    mime: str
    data: str | bytes


class Figure(Record):
    """One measurement. If it is not complete, the true value may be higher."""

    __slots__ = ("complete", "source", "trusted", "value")
    value: int
    source: str
    complete: bool
    trusted: bool


class Usage(Record):
    """What a run used. `figures` has all that this tier measures here, and how."""

    __slots__ = ("cpu_ms", "figures", "peak_memory_bytes", "syscalls", "wall_ms")
    wall_ms: float
    cpu_ms: float
    peak_memory_bytes: int
    syscalls: int
    figures: dict[str, Figure]


class Result:
    """The outcome of a run. `str(result)` is the text to hand a model."""

    __slots__ = ("_decoded", "_json", "_output_limit")

    def __init__(self, json: bytes, output_limit: int = 1 << 20) -> None:
        self._output_limit = output_limit
        self._json = json
        self._decoded: dict[str, Any] | None = None

    def _field(self, name: str) -> Any:
        if self._decoded is None:
            self._decoded = decode(self._json)
        return self._decoded.get(name)

    def _bytes(self, stream: str) -> bytes:
        # They are sent apart from the text only if they are not UTF-8.
        return bytes(self._field(f"{stream}_bytes") or self._field(stream).encode())

    @property
    def status(self) -> Status:
        status: Status = self._field("status")
        return status

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def value(self) -> Any:
        """The last expression, or a top-level `return`. What cannot cross is an Opaque."""
        return self._field("value")

    @property
    def stdout(self) -> str:
        return str(self._field("stdout"))

    @property
    def stderr(self) -> str:
        return str(self._field("stderr"))

    @property
    def stdout_bytes(self) -> bytes:
        return self._bytes("stdout")

    @property
    def stderr_bytes(self) -> bytes:
        return self._bytes("stderr")

    @property
    def dropped_bytes(self) -> int:
        """How much output, between the head and the tail, went past `limits.output`."""
        return int(self._field("dropped_bytes"))

    @property
    def exit_code(self) -> int:
        return int(self._field("exit_code"))

    @property
    def error(self) -> RunError | None:
        """Set for every status but "ok"."""
        error = self._field("error")
        return None if error is None else RunError(**error)

    @property
    def denials(self) -> list[Denial]:
        return [Denial(**denial) for denial in self._field("denials")]

    @property
    def tool_calls(self) -> list[ToolCall]:
        return [ToolCall(**call) for call in self._field("tool_calls")]

    @property
    def files(self) -> list[str]:
        """The paths that the run made or changed."""
        return list(self._field("files"))

    @property
    def displays(self) -> list[Display]:
        return [Display(**display) for display in self._field("displays")]

    @property
    def tier(self) -> str:
        return str(self._field("tier"))

    @property
    def usage(self) -> Usage:
        usage = self._field("usage")
        figures = {name: Figure(**each) for name, each in usage.get("figures", {}).items()}
        return Usage(**{**usage, "figures": figures})

    @property
    def state_lost(self) -> bool:
        """Whether the variables were lost."""
        return bool(self._field("state_lost"))

    @property
    def left_behind(self) -> list[str]:
        """The variables that could not come along, if the sandbox moved to another tier."""
        return list(self._field("left_behind"))

    def to_dict(self) -> dict[str, Any]:
        """What `stockade run --json` prints. Values are in their tagged form."""
        return dict(parse(self._json.decode("utf-8", "replace")))

    def __str__(self) -> str:
        return self._text(None if self.value is None else safe_repr(self.value))

    def __repr__(self) -> str:
        detail = f"value={safe_repr(self.value)}" if self.ok else f"error={str(self.error)!r}"
        return f"<Result status={self.status!r} {detail[:200]}>"

    def _text(self, value: str | None) -> str:
        if value is not None and len(value) > self._output_limit:
            value = f"{value[: self._output_limit]}\n[the rest of the value was left out]"
        parts = [self.stdout, self.stderr, value]
        if self.dropped_bytes:
            parts.append(f"[{self.dropped_bytes} bytes of output were left out]")
        if kinds := [display.mime for display in self.displays]:
            parts.append(f"[displayed: {_some_of(kinds)}]")
        failure = "" if (error := self.error) is None else _failure_text(error)
        if self.stderr.endswith(f"{failure}\n") and failure:  # The `tool` command prints its own.
            parts[1] = self.stderr.removesuffix(f"{failure}\n")
        messages = dict.fromkeys(denial.message for denial in self.denials)
        parts += [f"[denied: {text}]" for text in list(messages)[:10] if text not in failure]
        parts.append(failure)
        if self.state_lost:
            parts.append("[the interpreter was restarted: earlier variables are gone]")
        if names := self.left_behind:
            parts.append(f"[the sandbox moved to the {self.tier} tier without: {_some_of(names)}]")
        return "\n".join(part.removesuffix("\n") for part in parts if part) or "[no output]"


def _failure_text(error: RunError) -> str:
    """A traceback usually has the error, but not after a time-out, nor the limit that was met."""
    traceback, summary = error.traceback.rstrip("\n"), str(error)
    if summary in traceback:
        return traceback
    raised, mark, limit = summary.rpartition("(limits.")
    if mark and raised.rstrip(": ") in traceback:
        summary = mark + limit
    return f"{traceback}\n{summary}".lstrip("\n")


def _some_of(names: list[str], most: int = 20) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")
