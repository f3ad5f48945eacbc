"""The parts of agent frameworks that run a model's code on the host.

Each is known by its top-level package and its own name, because frameworks export one class from
several modules.
"""

from .rules import EXECUTOR, LANGCHAIN, Level, Verdict
from .values import FIXED, NONE, Call, Freedom, element, last_part

_LANGCHAIN = """
    PythonREPL PythonREPLTool PythonAstREPLTool ShellTool ShellToolMiddleware BashProcess
    LLMBashChain PALChain CPALChain LLMSymbolicMathChain load_tools create_python_agent
    create_pandas_dataframe_agent create_csv_agent create_spark_dataframe_agent
    create_xorbits_agent
"""
_NAMES = {
    "langchain": _LANGCHAIN,
    "langchain_community": _LANGCHAIN,
    "langchain_experimental": _LANGCHAIN,
    "autogen": """
        LocalCommandLineCodeExecutor LocalCommandlineCodeExecutor EmbeddedIPythonCodeExecutor
        LocalJupyterServer UserProxyAgent ConversableAgent AssistantAgent execute_code
    """,
    "autogen_ext": """
        LocalCommandLineCodeExecutor JupyterCodeExecutor create_default_code_executor MagenticOne
    """,
    "smolagents": "CodeAgent LocalPythonExecutor PythonInterpreterTool evaluate_python_code",
    "swerex": "LocalRuntime LocalRuntimeConfig LocalDeployment LocalDeploymentConfig",
    "llama_index": "PandasQueryEngine PolarsQueryEngine CodeInterpreterToolSpec",
    "agno": "PythonTools ShellTools",
    "camel": """
        SubprocessInterpreter InternalPythonInterpreter JupyterKernelInterpreter
        CodeExecutionToolkit TerminalToolkit
    """,
    "google": "UnsafeLocalCodeExecutor ExecuteBashTool",
    "interpreter": "OpenInterpreter AsyncInterpreter",
}
EXECUTORS = {package: frozenset(names.split()) for package, names in _NAMES.items()}

# An option that says where the code runs, and its values that mean the host, as is the default.
_PLACES = {
    "CodeAgent": ("executor_type", {"local"}),
    "CodeExecutionToolkit": ("sandbox", {"subprocess", "internal_python", "jupyter"}),
    "TerminalToolkit": ("use_docker_backend", {"False"}),
}
# An option that takes an executor, which is then judged where it is made.
_DELEGATES = {
    "CodeAgent": "executor",
    "MagenticOne": "code_executor",
    "ShellToolMiddleware": "execution_policy",
}
_DOCKER_BY_DEFAULT = {"UserProxyAgent", "ConversableAgent", "AssistantAgent", "execute_code"}
_DOCKER_IF_PRESENT = {"create_default_code_executor", "MagenticOne"}


def judge(name: str, call: Call) -> Verdict | None:
    package, *parts = name.split(".")
    if len(parts) > 1 and parts[-1].startswith("from_"):  # As in PALChain.from_math_prompt.
        parts.pop()
    if not parts or parts[-1] not in EXECUTORS.get(package, ()):
        return None
    executor = parts[-1]
    level = _level(executor, call)
    if level is None:
        return None
    message = f"{executor} ({package}) runs a model's code on this machine"
    if executor in _DOCKER_IF_PRESENT:
        message += " if Docker is missing"
    elif level == "medium":
        message += f", depending on {_PLACES[executor][0]}"
    return Verdict(LANGCHAIN if package.startswith("langchain") else EXECUTOR, level, message)


def _level(executor: str, call: Call) -> Level | None:
    options = {name: value for name, value in call.keywords.items() if value != NONE}
    if executor == "load_tools":
        tools = element(call.arguments[0] if call.arguments else options.get("tool_names", FIXED))
        return "high" if tools.texts & {"terminal", "python_repl"} else None
    if executor in _DOCKER_BY_DEFAULT:
        options.update(options.get("code_execution_config", FIXED).fields)
        return "high" if "False" in options.get("use_docker", FIXED).texts else None
    if delegate := options.get(_DELEGATES.get(executor, "")):
        return "high" if "HostExecutionPolicy()" in map(last_part, delegate.names) else None
    option, on_host = _PLACES.get(executor, ("", set()))
    if place := options.get(option):
        if place.freedom is not Freedom.FIXED or not place.texts:
            return "medium"
        return "high" if place.texts & on_host else None
    return "high"
