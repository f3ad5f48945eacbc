"""Commands as shell runs, so that the policy's time limit, its tools and the log all apply."""

import shlex
from collections.abc import Mapping, Sequence

from .._errors import InvalidInput
from .._result import Result

WORKSPACE = "/workspace"


def quote(word: str) -> str:
    """One word for bash. A run would drop a bare carriage return."""
    if "\0" in word:
        raise InvalidInput("a command cannot hold a NUL character")
    return shlex.quote(word).replace("\r", r"'$'\r''")


def as_script(
    command: str | Sequence[str],
    *,
    folder: str = WORKSPACE,
    variables: Mapping[str, str] | None = None,
    merged: bool = False,
) -> str:
    """Text is for bash, and a list is a program with its arguments. Neither changes the shell."""
    steps = [f"cd -- {quote(folder)}"]
    steps += [f"export -- {quote(f'{name}={value}')}" for name, value in (variables or {}).items()]
    if isinstance(command, str):
        steps.append(f"eval -- {quote(command)}")
    elif command:
        steps.append(f"exec -- {' '.join(map(quote, command))}")
    else:
        raise InvalidInput("the command is empty")
    return f"({' && '.join(steps)}){' 2>&1' if merged else ''}"


def notes_on(result: Result) -> str:
    """Lines to follow a command's stderr, with what only Stockade knows: denials and limits."""
    printed = result.stdout + result.stderr
    denied = dict.fromkeys(denial.message for denial in result.denials)
    notes = [f"denied: {message}" for message in list(denied)[:10] if message not in printed]
    if result.status not in ("ok", "error", "denied") or _is_not_the_commands(result):
        notes.append(str(result.error))
    if result.dropped_bytes:
        notes.append(f"{result.dropped_bytes} bytes of output were left out")
    start = "\n" if notes and printed and not printed.endswith("\n") else ""
    return start + "".join(f"[{note}]\n" for note in notes)


def _is_not_the_commands(result: Result) -> bool:
    """Such as a sandbox that has no bash, or that could not move."""
    return result.error is not None and result.error.type not in ("SystemExit", "Denied")


def merged_output(result: Result) -> str:
    return result.stdout + result.stderr + notes_on(result)
