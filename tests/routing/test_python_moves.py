"""What Python's variables become when a sandbox moves from WASM to a native interpreter."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import stockade

pytestmark = pytest.mark.tiers("process", reason="it is where the router moves a sandbox")

# What to run before the move, and what must be true after it.
CARRIED = {
    "plain": (
        "import datetime as d, decimal, fractions, pathlib, re, uuid, collections as c\n"
        "x = [2**70, b'a', {1}, d.date(2020, 1, 2), decimal.Decimal('.1'), "
        "fractions.Fraction(1, 3),"
        " pathlib.Path('a'), re.compile('a+'), uuid.UUID(int=1), c.deque([1], 2), range(3), ...]\n"
        "before = repr(x)",
        "repr(x) == before",
    ),
    "aliases": (
        "a = [1]\nb = {'a': a}\na.append(b)\nnothing = object()\nsame = nothing",
        "b['a'] is a and a[1] is b and same is nothing",
    ),
    "imports": (
        "import xml.dom.minidom, os.path as p\nfrom math import sqrt\nfrom sys import stdout\n"
        "from os import environ",
        "xml.dom.minidom.parseString('<a/>') and p.join('a', 'b') == 'a/b' and sqrt(4) == 2\\\n"
        "and stdout is __import__('sys').stdout and environ is __import__('os').environ",
    ),
    "functions": (
        "k = 2\ndef f(a, /, b=[], *c, d: int = 4, **e) -> list[int]:\n    'Doc.'\n"
        "    b.append(a * k)\n"
        "    return b\nf(1)\nf.tag = 1\nold = f\ndef f(n): return n and n + f(n - 1)",
        "old(2) == [2, 4] and f(3) == 6 and (old.tag, old.__doc__) == (1, 'Doc.')\\\n"
        "and old.__annotations__ == {'d': int, 'return': list[int]}",
    ),
    "lambdas": (
        "import collections\nfs = [lambda x: x + 1, lambda x: x * 3, lambda x: lambda y: x - y]\n"
        "inner = fs[2](10)\nd = collections.defaultdict(lambda: 7)\n"
        "each = [lambda i=i: i for i in range(2)]\na, b = lambda: 1, lambda: 2",
        "[fs[0](2), fs[1](2), fs[2](5)(1), inner(1), d[0], each[1](), a(), b()]"
        " == [3, 6, 4, 9, 7, 1, 1, 2]",
    ),
    "closures": (
        "def counter():\n    n = 0\n    def up():\n        nonlocal n\n        n += 1\n"
        "    def down(k): return k and down(k - 1) or n\n    return up, down\n"
        "up, read = counter()\nup()",
        "up() or read(2) == 2",
    ),
    "decorators": (
        "import contextlib, functools\n"
        "def twice(f):\n    @functools.wraps(f)\n    def g(): return 2 * f()\n    return g\n"
        "@twice\n@twice\ndef one(): return 1\n"
        "@functools.cache\ndef fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)\n"
        "@contextlib.contextmanager\ndef managed(): yield 5\n"
        "@functools.singledispatch\ndef kind(x): return 'any'\n"
        "@kind.register\ndef _(x: int): return 'int'",
        "(one(), one.__name__, fib(80), managed().__enter__(), kind(1), kind(''))"
        " == (4, 'one', 23416728348467685, 5, 'int', 'any')",
    ),
    "classes": (
        "import functools\nclass A:\n    count = 0\n    def __init__(self):\n"
        "        self.__secret = 1\n        A.count += 1\n"
        "    @property\n    def secret(self): return self.__secret\n"
        "    @classmethod\n    def make(cls): return cls()\n"
        "    @functools.cached_property\n    def slow(self): return 3\n"
        "class B(A):\n    class Inner: ...\n    def __init__(self): super().__init__()\n"
        "b = B()\nmake = B.make",
        "isinstance(b, A) and (b.secret, b.slow, A.count) == (1, 3, 1) and type(make()) is B\\\n"
        "and B.Inner.__qualname__ == 'B.Inner'",
    ),
    "hashes and slots": (
        "import functools\n@functools.total_ordering\nclass K:\n    __slots__ = ('n',)\n"
        "    def __init__(self, n): self.n = n\n    def __hash__(self): return self.n\n"
        "    def __eq__(self, o): return self.n == o.n\n"
        "    def __lt__(self, o): return self.n < o.n\n"
        "K.known = {K(1)}\nd = {K(2): 3}",
        "K(1) in K.known and d[K(2)] == 3 and K(2) >= K(1) and not hasattr(K(1), '__dict__')",
    ),
    "dataclasses": (
        "from dataclasses import InitVar, dataclass, field, replace\n"
        "from typing import ClassVar, Optional\n"
        "@dataclass(order=True, frozen=True)\nclass P:\n    x: int\n    y: Optional['P'] = None\n"
        "    unit: ClassVar[str] = 'm'\n"
        "@dataclass\nclass Q:\n    p: P\n    scale: InitVar[int] = 1\n"
        "    tags: list[str] = field(default_factory=list, repr=False)\n"
        "    def __post_init__(self, scale): self.tags.append(scale)\n"
        "@dataclass\nclass R(Q):\n    z: int = 0\nq = R(P(1), 2)",
        'repr(q) == "R(p=P(x=1, y=None), z=0)" and q.tags == [2] and q == R(P(1), 2)\\\n'
        "and P(1) < P(2) and {P(1)} == {replace(P(2), x=1)} and P.unit == 'm' and not Q.__hash__",
    ),
    "enums": (
        "import enum\nclass C(enum.Enum):\n    RED = enum.auto()\n    ROUGE = RED\n"
        "    def low(self): return self.name.lower()\n"
        "class S(str, enum.Enum):\n    A = 'a'\nclass F(enum.IntFlag):\n    R = 1\n    W = 2\n"
        "class Planet(enum.Enum):\n    EARTH = (5, 6)\n"
        "    def __init__(self, mass, radius): self.mass = mass\n"
        "x = {C.RED: F.R | F.W}",
        "x[C(1)] == 3 and F.W in x[C.ROUGE] and C.RED.low() == 'red' and S('a') == 'a'\\\n"
        "and Planet.EARTH.mass == 5 and len(C) == 1",
    ),
    "typing": (
        "import abc, collections, typing as t\nT = t.TypeVar('T')\n"
        "Pair = collections.namedtuple('Pair', 'a b', defaults=[2])\n"
        "class N(t.NamedTuple):\n    a: int\n    def twice(self): return 2 * self.a\n"
        "class D(t.TypedDict):\n    a: int\nclass Box(t.Generic[T]):\n    item: T\n"
        "@t.runtime_checkable\nclass Sized(t.Protocol):\n    def size(self): ...\n"
        "class Shape(abc.ABC):\n    @abc.abstractmethod\n    def size(self): ...\n"
        "class Dot(Shape):\n    def size(self): return 0\nx = Pair(1), N(2), Box[int](), Dot()",
        "x[0] == Pair(1, 2) and x[1].twice() == 4 and N(a=1)._asdict() == D(a=1)\\\n"
        "and isinstance(x[3], Sized) and Shape.__abstractmethods__ == {'size'} and Box[str]",
    ),
    "exceptions": (
        "class Oops(ValueError):\n    def __init__(self, why, code): super().__init__(why)\n"
        "error = Oops('why', 1)\nkind = Denied",
        "isinstance(error, Oops) and error.args == ('why',) and kind is Denied",
    ),
    "registries": (
        "made = []\nclass Meta(type):\n    def __init__(cls, *a): made.append(cls.__name__)\n"
        "class Base(metaclass=Meta):\n    kinds = []\n    made.append('body')\n"
        "    def __init_subclass__(cls): Base.kinds.append(cls)\nclass A(Base): ...",
        "made == ['body', 'Base', 'A'] and Base.kinds == [A] == Base.__subclasses__()\\\n"
        "and Meta('B', (Base,), {}) is Base.kinds[1]",
    ),
    "counters": ("import itertools\nids = itertools.count(5)\nnext(ids)", "next(ids) == 6"),
    "after a return": ("def f(): return n\nn = 1\nreturn", "f() == 1"),
    "settings": (
        "import decimal, os, sys\nfrom random import random, seed\nseed(42)\n"
        "decimal.getcontext().prec = 3\nsys.setrecursionlimit(5000)",
        "random() == 0.6394267984578837 and str(decimal.Decimal(1) / 3) == '0.333'\\\n"
        "and sys.getrecursionlimit() == 5000",
    ),
}


def double(n: int) -> int:
    return 2 * n


@pytest.fixture
def box():
    with stockade.Sandbox(tools=[double]) as made:
        yield made


def move_after(box, *runs):
    """Returns the names that were left behind."""
    for code in runs:
        result = box.run(code)
        assert (result.error, result.tier) == (None, "wasm")
    result = box.run("import subprocess")
    assert (result.error, result.tier, result.state_lost) == (None, "process", False)
    return sorted(result.left_behind)


@pytest.mark.parametrize("case", CARRIED)
def test_it_comes_along(box, case):
    before, after = CARRIED[case]
    assert move_after(box, before) == []
    result = box.run(f"bool({after})")
    assert (result.error, result.value) == (None, True)


def test_no_statement_runs_again(box):
    code = (
        "def note(item):\n    with open('log', 'a') as log: log.write('.')\n    return item\n"
        "@note\nclass A:\n    x = note(double(1))\n    def __init__(self): note(0)\n"
        "@note\ndef f(n=note(3)): return n\na = A()"
    )
    assert move_after(box, code) == []
    assert box.run("a.x, f(), open('log').read()").value == (2, 3, ".....")


def test_what_cannot_come_is_named_with_all_that_holds_it(box):
    left = move_after(
        box,
        "import sqlite3\nshared = [1]\nlazy = (i for i in shared)\n"
        "holder = {'a': shared, 'b': [lazy]}\nalias = holder\ndb = sqlite3.connect(':memory:')\n"
        "class A: ...\nwhole, broken = A(), A()\nbroken.db = db\n"
        "class Fussy:\n    def __setstate__(self, state): raise ValueError\n"
        "fussy = Fussy()\nfussy.shared = shared\nafter = [shared]\n"
        "deep = []\nfor _ in range(100_000): deep = [deep]\n"
        "file = open('a', 'w')\nfile.write('unflushed')",
    )
    assert left == ["alias", "broken", "db", "deep", "file", "fussy", "holder", "lazy"]
    after = box.run("after[0] is shared, type(whole) is A, 'holder' in globals(), open('a').read()")
    assert after.value == (True, True, False, "unflushed")


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="this interpreter has all that WASM has")
def test_only_what_needs_a_newer_python_stays_behind(box):
    left = move_after(
        box,
        "import annotationlib\ndef template(): return t'a'\n"
        'def quotes(d): return f"{d["k"]}"\n'
        "def first[T](items: list[T], later: Undefined = 0) -> T: return items[0]",
    )
    assert left == ["annotationlib", "template"]
    assert box.run("quotes({'k': 1}), first([2])").value == ("1", 2)


def test_an_enum_that_would_change_stays_behind(box):
    code = """
        import enum
        class Plain(enum.IntEnum):
            A = 1
        class Labelled(int, enum.Enum):
            def __new__(cls, number, label):
                member = int.__new__(cls, number)
                member._value_ = label
                return member
            A = 1, "7"
    """
    assert move_after(box, code) == ["Labelled"]


def test_functions_keep_their_lines_and_their_way_with_tools(box):
    runs = [
        "import asyncio\nalias = double\n\ndef plain(n):\n    return alias(n) / n",
        "async def awaiting(): return await double(2)\ndef started(): return double(3)",
        "def runs(): return asyncio.run(double(4))",
    ]
    assert move_after(box, *runs) == []
    assert box.run("plain(1), await awaiting(), await started(), runs()").value == (2, 4, 6, 8)
    text = box.run("plain(0)").error.traceback
    assert '"<run 6>", line 1' in text
    assert '"<run 1>", line 5, in plain\n    return alias(n) / n' in text


def test_the_folder_the_path_and_the_environment_come_along():
    with stockade.Sandbox({"environment": {"variables": {"GONE": "1", "KEPT": "2"}}}) as box:
        box.files.write("lib/mine.py", "class A: ...")
        code = (
            "import os, sys\nsys.path.append('/workspace/lib')\nimport mine\na = mine.A()\n"
            "os.chdir('lib')\nos.environ['NEW'] = '3'\ndel os.environ['GONE']"
        )
        assert move_after(box, code) == []
        after = box.run("type(a) is mine.A, subprocess.getoutput('echo $PWD $GONE $KEPT $NEW')")
        assert after.value == (True, "/workspace/lib 2 3")


def test_carried_functions_work_in_a_spawned_pool(box):
    assert move_after(box, "k = 3\ndef scale(n): return k * n") == []
    code = "import multiprocessing\nmultiprocessing.get_context('spawn').Pool(1).map(scale, [2])"
    assert box.run(code).value == [6]


def other_interpreters():
    """The oldest and the newest that pyenv has, of those that the runner supports."""
    root = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    found = [
        path for minor in range(9, 15) for path in root.glob(f"versions/3.{minor}.*/bin/python")
    ]
    return [pytest.param(path, id=path.parents[1].name) for path in found[:1] + found[1:][-1:]]


ALL_CASES = """
import json, sys, stockade
for name, (before, after) in json.load(sys.stdin).items():
    with stockade.Sandbox() as box:
        box.run(before)
        result = box.run(f"import subprocess, sys\\nbool({after}), {{1: sys.executable}}")
        if result.value != (True, {1: sys.argv[1]}) or result.left_behind:
            print(name, result)
"""


@pytest.mark.parametrize("python", other_interpreters())
def test_it_all_comes_to_other_versions(python):
    sdk = str(Path(stockade.__file__).parents[1])
    done = subprocess.run(
        [sys.executable, "-c", ALL_CASES, python],
        input=json.dumps(CARRIED),
        env={**os.environ, "STOCKADE_PYTHON": str(python), "PYTHONPATH": sdk},
        capture_output=True,
        text=True,
    )
    assert (done.stdout, done.stderr) == ("", "")
