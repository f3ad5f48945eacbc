"""The functions that run text, and how much a call to one matters."""

import re
from functools import lru_cache
from typing import NamedTuple

from .rules import PROGRAM, PYTHON, SHELL, Rule, Verdict
from .values import FIXED, NONE, UNKNOWN, Call, Freedom, Value, literal, mix, sequence


class Sink(NamedTuple):
    rule: Rule
    keyword: str = ""  # Of the argument that is run.
    position: int = 0
    spread: bool = False  # The program's arguments are the call's further ones.
    # Mostly given things that are no text, so it counts only with a model's output.
    traced_only: bool = False


def _each(prefix: str, names: str, sink: Sink) -> dict[str, Sink]:
    return {f"{prefix}.{name}": sink for name in names.split()}


SINKS = {
    **_each("builtins", "exec eval execfile", Sink(PYTHON)),
    **_each("six", "exec_", Sink(PYTHON)),
    **_each("runpy", "run_path", Sink(PYTHON, "path_name")),
    **_each("code.InteractiveInterpreter()", "runsource runcode", Sink(PYTHON, "source")),
    **_each("code.InteractiveConsole()", "runsource runcode push", Sink(PYTHON, "source")),
    **_each("IPython.get_ipython()", "run_cell ex ev", Sink(PYTHON, "raw_cell")),
    **_each("IPython.InteractiveShell()", "run_cell run_cell_async", Sink(PYTHON, "raw_cell")),
    **_each("timeit", "timeit repeat Timer", Sink(PYTHON, "stmt", traced_only=True)),
    **_each("sympy", "sympify parse_expr", Sink(PYTHON, traced_only=True)),
    **_each("numexpr", "evaluate", Sink(PYTHON, "ex", traced_only=True)),
    **_each("pandas", "eval", Sink(PYTHON, "expr", traced_only=True)),
    **_each("os", "system", Sink(SHELL, "command")),
    **_each("os", "popen", Sink(SHELL, "cmd")),
    **_each("subprocess", "getoutput getstatusoutput", Sink(SHELL, "cmd")),
    **_each("commands", "getoutput getstatusoutput", Sink(SHELL, "cmd")),
    **_each("asyncio", "create_subprocess_shell", Sink(SHELL, "cmd")),
    **_each("IPython.get_ipython()", "system getoutput", Sink(SHELL, "cmd")),
    **_each("pexpect", "run spawn", Sink(SHELL, "command")),
    **_each("pexpect.spawn()", "sendline", Sink(SHELL, "s")),
    **_each("subprocess", "run call check_call check_output Popen", Sink(PROGRAM, "args")),
    **_each("asyncio", "create_subprocess_exec", Sink(PROGRAM, spread=True)),
    **_each("anyio", "run_process open_process", Sink(PROGRAM, "command")),
    **_each("pty", "spawn", Sink(PROGRAM, "argv")),
    **_each("os", "startfile", Sink(PROGRAM, "path")),
    **_each("os", "execv execve execvp execvpe posix_spawn posix_spawnp", Sink(PROGRAM, "", 1)),
    **_each("os", "execl execle execlp execlpe", Sink(PROGRAM, "", 1, spread=True)),
    **_each("os", "spawnv spawnve spawnvp spawnvpe", Sink(PROGRAM, "", 2)),
    **_each("os", "spawnl spawnle spawnlp spawnlpe", Sink(PROGRAM, "", 2, spread=True)),
}

# Other ways to the same things.
_SYNONYMS = {
    "__builtin__": "builtins",
    "builtins.__builtins__": "builtins",
    "builtins.get_ipython": "IPython.get_ipython",
    "IPython.core.getipython": "IPython",
    "IPython.core.interactiveshell": "IPython",
    "IPython.InteractiveShell.instance": "IPython.InteractiveShell",
    "asyncio.subprocess": "asyncio",
    "posix": "os",
    "sympy.parsing.sympy_parser": "sympy",
}
_LABELS = {"IPython.get_ipython().system": "IPython's shell escape"}

_INTERPRETER = re.compile(
    r"(i?python|pypy|(ba|da|z|k|fi)?sh|node|deno|bun|perl|ruby|php|Rscript|osascript|pwsh"
    r"|powershell|cmd)[\d.]*(\.exe)?"
)
_LAUNCHERS = {"sudo", "env", "nohup", "nice", "timeout", "uv", "poetry"}
_WALLS = {"docker", "podman", "bwrap", "nsjail", "firejail"}
_CODE_OPTION = re.compile(r"-[il]*c|-e|--eval|-Command|/[cC]")


@lru_cache(maxsize=4096)
def canonical(name: str) -> str:
    for synonym, usual in _SYNONYMS.items():
        if name == synonym or name.startswith(f"{synonym}."):
            return usual + name.removeprefix(synonym)
    return name


def judge(name: str, call: Call) -> Verdict | None:
    sink = SINKS.get(name)
    if sink is None:
        return None
    given = call.arguments[sink.position :] or [call.keywords.get(sink.keyword, UNKNOWN)]
    text = sequence(given) if sink.spread else given[0]
    if sink.traced_only and not text.origin:
        return None
    label = _LABELS.get(name) or name.removeprefix("builtins.")
    if sink.rule is PYTHON:
        return _judge_code(PYTHON, label, text, "as Python")
    shell = call.keywords.get("shell", NONE)
    if sink.rule is SHELL or (shell not in (NONE, literal("False")) and not text.items):
        return _judge_shell(label, text)
    return _judge_program(label, text.items or (text,), call.keywords.get("input", FIXED))


def _judge_code(rule: Rule, label: str, text: Value, how: str) -> Verdict:
    if text.origin:
        return Verdict(rule, "high", f"{label} runs a model's output {how}", text.origin)
    # None only holds the place of something that another file sets.
    if text.freedom is Freedom.FIXED and text != NONE:
        return Verdict(rule, "low", f"{label} runs a constant {how}")
    return Verdict(rule, "medium", f"{label} runs text that is not constant {how}")


def _judge_shell(label: str, command: Value) -> Verdict | None:
    programs = _programs(command)
    # Quoting makes a text one argument, which is no help if the program runs its arguments.
    if command.freedom is Freedom.QUOTED and programs and not _interprets(programs):
        return _judge_arguments(SHELL, label, programs, command)
    return _judge_code(SHELL, label, command, "in a shell")


def _judge_program(label: str, words: tuple[Value, ...], stdin: Value) -> Verdict | None:
    program, *arguments = words
    programs = _programs(program)
    if program.origin:
        return _judge_code(PROGRAM, label, program, "as a program")
    if programs & _LAUNCHERS:
        for index, word in enumerate(arguments, 1):
            if word.freedom is Freedom.FREE or _interprets(_programs(word)):
                return _judge_program(label, words[index:], stdin)
    if _interprets(programs) or not programs:
        code = _code_among(arguments, stdin, surely=bool(programs))
        if code and (code.origin or code.freedom is not Freedom.FIXED):
            return _judge_code(PROGRAM, label, code, "in an interpreter")
    # A variable before a literal, as in [ffmpeg, "-i", name], only says where a known program is.
    if program.freedom is not Freedom.FIXED and not (arguments and arguments[0].texts):
        return _judge_code(PROGRAM, label, program, "as a program")
    return _judge_arguments(PROGRAM, label, programs, mix([*words, stdin]))


def _judge_arguments(rule: Rule, label: str, programs: set[str], given: Value) -> Verdict | None:
    if programs == {"stockade"}:
        return None
    if given.origin and not programs & _WALLS:
        message = f"{label} passes a model's output to a fixed program"
        return Verdict(rule, "medium", message, given.origin)
    return Verdict(rule, "low", f"{label} starts a program, whose arguments are not code")


def _code_among(arguments: list[Value], stdin: Value, *, surely: bool) -> Value | None:
    """The text or the script that an interpreter would run. Not `surely` one, it needs `-c`."""
    for index, word in enumerate(arguments):
        if any(_CODE_OPTION.fullmatch(text) for text in word.texts):
            return mix(arguments[index + 1 : index + 2])
        if not any(text.startswith("-") for text in word.texts):
            return word if surely else None
    return stdin if surely else None


def _programs(command: Value) -> set[str]:
    return {text.split()[0].rpartition("/")[2] for text in command.texts if text.strip()}


def _interprets(programs: set[str]) -> bool:
    return any(_INTERPRETER.fullmatch(name) or name in _LAUNCHERS for name in programs)
