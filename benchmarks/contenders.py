"""Each sandbox, driven through its own Python package in the quickest way that it documents.

A contender imports its package only when it is made, so that a process pays for just one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

CALLS = 500
PYTHON_LOOP = f"for i in range({CALLS}):\n    await add(a=i, b=1)"
JAVASCRIPT_LOOP = f"for (let i = 0; i < {CALLS}; i++) await add({{a: i, b: 1}});"
COMPUTATION = """
def collatz(n):
    steps = 0
    while n != 1:
        n, steps = n // 2 if n % 2 == 0 else 3 * n + 1, steps + 1
    return steps
result = max([collatz(n) for n in range(1, 10_000)])
result
"""


class Contender(ABC):
    language = "python"

    def __init__(self) -> None:
        self.calls = 0

    def tool(self) -> Callable[..., int]:
        def add(a: int, b: int) -> int:
            """Add two numbers."""
            self.calls += 1
            return a + b

        return add

    @abstractmethod
    def fresh(self, code: str = "1+1") -> object:
        """Makes a sandbox, gives what it makes of the code, and closes it."""

    @abstractmethod
    def caller(self) -> Callable[[], object]:
        """Gives a function that makes a live sandbox call the tool CALLS times in a row."""


class Stockade(Contender):
    def __init__(self, language: str, loop: str) -> None:
        import stockade

        super().__init__()
        self._sandbox = stockade.Sandbox
        self.language = language
        self._loop = loop

    def fresh(self, code: str = "1+1") -> object:
        with self._sandbox() as box:
            return box.run(code, self.language).value

    def caller(self) -> Callable[[], object]:
        box = self._sandbox(tools=[self.tool()])
        return lambda: box.run(self._loop, self.language)


class Eryx(Contender):
    def __init__(self) -> None:
        import eryx

        super().__init__()
        self._sandbox = eryx.Sandbox

    def fresh(self, code: str = "1+1") -> object:
        return self._sandbox().execute(code if "result" in code else f"result = {code}").result

    def caller(self) -> Callable[[], object]:
        box = self._sandbox(callbacks=[{"name": "add", "fn": self.tool(), "description": "Add."}])
        return lambda: box.execute(PYTHON_LOOP)


class Amla(Contender):
    language = "javascript"

    def __init__(self) -> None:
        import amla_sandbox

        super().__init__()
        self._create = amla_sandbox.create_sandbox_tool

    def fresh(self, code: str = "1+1") -> object:
        return int(self._create().run(f"console.log({code})", language="javascript"))

    def caller(self) -> Callable[[], object]:
        box = self._create(tools=[self.tool()], max_calls=10**6)
        return lambda: box.run(JAVASCRIPT_LOOP, language="javascript")


class QuickJs(Contender):
    language = "javascript"

    def __init__(self) -> None:
        import quickjs_rs

        super().__init__()
        self._runtime = quickjs_rs.Runtime

    def fresh(self, code: str = "1+1") -> object:
        with self._runtime() as runtime, runtime.new_context() as context:
            return context.eval(code)

    def caller(self) -> Callable[[], object]:
        context = self._runtime().new_context()
        context.function(self.tool())
        return lambda: context.eval(f"for (let i = 0; i < {CALLS}; i++) add(i, 1);")


class Monty(Contender):
    def __init__(self) -> None:
        import atexit

        import pydantic_monty

        super().__init__()
        self._pool = pydantic_monty.Monty().__enter__()
        atexit.register(self._pool.__exit__, None, None, None)

    def fresh(self, code: str = "1+1") -> object:
        with self._pool.checkout() as session:
            return session.feed_run(code)

    def caller(self) -> Callable[[], object]:
        code, tools = PYTHON_LOOP.replace("await ", ""), {"add": self.tool()}

        def loop() -> object:
            with self._pool.checkout() as session:  # One session may make only 1,000 calls.
                return session.feed_run(code, external_lookup=tools)

        return loop


CONTENDERS: dict[str, Callable[[], Contender]] = {
    "Stockade, Python": lambda: Stockade("python", PYTHON_LOOP),
    "Eryx": Eryx,
    "pydantic-monty": Monty,
    "Stockade, JavaScript": lambda: Stockade("javascript", JAVASCRIPT_LOOP),
    "amla-sandbox": Amla,
    "quickjs-rs": QuickJs,
}
