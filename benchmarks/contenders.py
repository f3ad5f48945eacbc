"""Each sandbox, driven through its own Python package in the quickest way that it documents.

A contender imports its package only when it is made, so that a process pays for just one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

CALLS = 500
PYTHON_LOOP = f"for i in range({CALLS}):\n    await add(a=i, b=1)"
JAVASCRIPT_LOOP = f"for (let i = 0; i < {CALLS}; i++) await add({{a: i, b: 1}});"


class Contender(ABC):
    def __init__(self) -> None:
        self.calls = 0

    def tool(self) -> Callable[..., int]:
        def add(a: int, b: int) -> int:
            """Add two numbers."""
            self.calls += 1
            return a + b

        return add

    @abstractmethod
    def fresh(self) -> object:
        """Makes a sandbox, gives what it makes of 1+1, and closes it."""

    @abstractmethod
    def caller(self) -> Callable[[], object]:
        """Gives a function that makes a live sandbox call the tool CALLS times in a row."""


class Stockade(Contender):
    def __init__(self, language: str, loop: str) -> None:
        import stockade

        super().__init__()
        self._sandbox = stockade.Sandbox
        self._language = language
        self._loop = loop

    def fresh(self) -> object:
        with self._sandbox() as box:
            return box.run("1+1", self._language).value

    def caller(self) -> Callable[[], object]:
        box = self._sandbox(tools=[self.tool()])
        return lambda: box.run(self._loop, self._language)


class Eryx(Contender):
    def __init__(self) -> None:
        import eryx

        super().__init__()
        self._sandbox = eryx.Sandbox

    def fresh(self) -> object:
        return self._sandbox().execute("result = 1+1").result

    def caller(self) -> Callable[[], object]:
        box = self._sandbox(callbacks=[{"name": "add", "fn": self.tool(), "description": "Add."}])
        return lambda: box.execute(PYTHON_LOOP)


class Amla(Contender):
    def __init__(self) -> None:
        import amla_sandbox

        super().__init__()
        self._create = amla_sandbox.create_sandbox_tool

    def fresh(self) -> object:
        return int(self._create().run("console.log(1+1)", language="javascript"))

    def caller(self) -> Callable[[], object]:
        box = self._create(tools=[self.tool()], max_calls=10**6)
        return lambda: box.run(JAVASCRIPT_LOOP, language="javascript")


class QuickJs(Contender):
    def __init__(self) -> None:
        import quickjs_rs

        super().__init__()
        self._runtime = quickjs_rs.Runtime

    def fresh(self) -> object:
        with self._runtime() as runtime, runtime.new_context() as context:
            return context.eval("1+1")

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

    def fresh(self) -> object:
        with self._pool.checkout() as session:
            return session.feed_run("1+1")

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
