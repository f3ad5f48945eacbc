import ast

from tests.manual.blocks import ROOT, all_blocks, shown
from tests.manual.not_run import NOT_RUN
from tests.manual.test_links import names_of_tests

SUITES = [*(ROOT / "tests/manual").glob("test_*.py"), ROOT / "tests/integrations/test_manual.py"]


def claimed_blocks():
    for path in SUITES:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            match node:
                case ast.Call(ast.Name("shown"), [ast.Constant(page), ast.Constant(words)]):
                    yield shown(page, words)


def test_some_test_runs_each_block():
    claimed = {*claimed_blocks()}
    runnable = [block for block in all_blocks() if block.language != "text" and block.commands]
    forgotten = [str(block) for block in runnable if block not in claimed]
    assert forgotten == [], "run each in tests/manual, or mark a diagram as `text`"


def test_the_list_of_commands_that_are_not_run_is_current():
    written = {(block.page, line) for block in all_blocks() for line in block.all_commands}
    assert NOT_RUN.keys() - written == set()
    for path, name in (test.split("::") for _, test in NOT_RUN.values() if test):
        assert name in names_of_tests(ROOT / path)
