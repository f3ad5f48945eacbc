"""The blocks that need a build folder: C++, CMake, and choosing tests."""

import os
import re
import sys

import pytest

from tests.manual.blocks import ROOT, replaced, shown

PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(manual LANGUAGES CXX)
add_executable(my_program main.cc)
set_target_properties(my_program PROPERTIES OUTPUT_NAME payments)
"""


@pytest.fixture
def build(reader, executable):
    folder = executable.resolve().parents[1]
    if not (folder / "CMakeCache.txt").exists():
        skip = pytest.fail if os.environ.get("CI") else pytest.skip
        skip("the executable under test is not in a build folder")
    (reader.project / "build").symlink_to(folder)


@pytest.mark.timeout(300)
def test_installing_linking_and_running_cpp(reader, build):
    """The page's own C++ and CMake stand in for examples/cpp, which tests/packaging builds."""
    include, _, body = shown("cpp.md", "#include").text.partition("\n")
    reader.save("examples/cpp/main.cc", f"{include}\n#include <iostream>\nint main() {{{body}}}")
    reader.save("examples/cpp/CMakeLists.txt", PROJECT + shown("cpp.md", "find_package").text)
    reader.save("policy.toml", "[tools.twice]")
    script = "\n".join(shown("cpp.md", "cmake --install").commands)
    printed = reader.type(replaced(script, "/tmp/payments", reader.folder / "payments"))
    assert printed.splitlines()[-1] == "42"


def test_the_commands_for_some_tests_choose_some(reader, build):
    """They only list them here, since `make test` runs them anyway."""
    python, native = shown("testing.md", "ctest").commands
    python = replaced(python, ".venv/bin/pytest", f"{sys.executable} -m pytest")
    listed = reader.type(f"cd {ROOT}; {python} --collect-only -q -p no:cacheprovider")
    assert "tests/cli/test_batch.py::" in listed
    assert re.search(r"Total Tests: [1-9]", reader.type(f"{native} --show-only"))
