"""Recognises where a model's output enters a program: replies, and the arguments of tools."""

import ast
import re
from functools import lru_cache

from .values import Value, last_part

# Of the providers' clients, whatever the variable that holds one is called.
_CLIENT_CALL = re.compile(
    r"(\b(completions|responses|messages|ChatCompletion|Completion)\.a?(create|parse|stream)"
    r"|\.(generate_content\w*|invoke_model\w*|converse|chat_completion|create_chat_completion"
    r"|text_generation|chat\.complete)"
    r"|^litellm\.a?(text_)?completion|^ollama\.(.*\.)?(chat|generate)|\bRunner\.run(_sync)?)$"
)
# These methods ask a model if their object is named like one.
_ASKS = re.compile(r"a?(invoke|generate\w*|chat|complete|stream|send_message)(_async)?")
_MAY_ASK = re.compile(r"a?(run|predict\w*|call|batch|ask|query|prompt)(_sync|_async)?")
_MODELS = {"llm", "gpt", "chatgpt", "claude", "gemini", "openai", "anthropic", "ollama"}
_WRAPPERS = {"chain", "agent", "chat"}
_VERBS = {"ask", "call", "query", "prompt", "invoke"}
_REPLY_NAME = re.compile(
    r"(\w+_)?(llm|gpt|ai|model|assistant|generated)_"
    r"(code|output|response|reply|answer|script|command)"
)
_REPLY_PART = re.compile(
    r"\b(choices\.(message|delta|text)|tool_calls|(function|function_call)\.arguments)$"
)

_TOOL_DECORATORS = {"tool", "tool_plain", "function_tool", "kernel_function", "register_for_llm"}
_TOOL_METHODS = {"_run", "_arun", "run", "forward"}
_TOOL_MAKER = re.compile(r"\b(\w*Tool(\.from_\w+)?|bind_tools|function_tool|tool)$")


def spelling(node: ast.expr) -> str:
    """The dotted path of an expression, without calls and indexes: `a.b[0]["c"]()` is "a.b.c"."""
    parts: list[str] = []
    for _ in range(12):
        match node:
            case ast.Attribute(value, name) | ast.Subscript(value, ast.Constant(str(name))):
                parts.append(name)
                node = value
            case ast.Subscript(value) | ast.Call(value) | ast.Await(value):
                node = value
            case ast.Name(name):
                parts.append(name)
                break
            case _:
                break
    return ".".join(reversed(parts))


def asks_model(written: str, function: Value) -> bool:
    return any(_asks_model(name) for name in [written, *function.names])


@lru_cache(maxsize=4096)
def is_reply_name(name: str) -> bool:
    return _REPLY_NAME.fullmatch(name) is not None


def is_reply_part(written: str) -> bool:
    return _REPLY_PART.search(written) is not None


def is_tool(function: ast.FunctionDef | ast.AsyncFunctionDef, bases: frozenset[str]) -> bool:
    if any(last_part(spelling(node)) in _TOOL_DECORATORS for node in function.decorator_list):
        return True
    if function.name == "execute_code_blocks":  # Of an AutoGen executor.
        return True
    if any(base.endswith("ToolSpec") for base in bases):  # LlamaIndex offers its public methods.
        return not function.name.startswith("_")
    return function.name in _TOOL_METHODS and any(base.endswith("Tool") for base in bases)


def makes_tool(written: str) -> bool:
    return _TOOL_MAKER.search(written) is not None


@lru_cache(maxsize=4096)
def _asks_model(name: str) -> bool:
    if _CLIENT_CALL.search(name):
        return True
    owner, _, method = name.rpartition(".")
    own_words = _words(method)
    if own_words[-1:] == ["llm"] and not {"get", "load", "make", "create"} & {*own_words}:
        return True
    if _VERBS & {*own_words} and {*own_words[-1:]} & {*_MODELS, "model"}:
        return True
    words = {*_words(last_part(owner))}
    if method == "create":  # `ModelFactory.create` only makes one.
        return {"model", "client"} <= words
    if _ASKS.fullmatch(method):
        return bool(words & {*_MODELS, *_WRAPPERS, "model"})
    # `model.predict` is more often a classifier's.
    return bool(_MAY_ASK.fullmatch(method) and words & {*_MODELS, *_WRAPPERS})


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]
