"""A model mends a repository's failing test, and can reach only its index and its database.

    pip install psycopg      # PostgreSQL's server and git must be installed too
    python fix_repository.py

The repository, the package index and the database are made by fix_repository_setup.py.
"""

import os
import tempfile
from pathlib import Path

import psycopg
from fix_repository_setup import database, make_repository, package_index

import stockade

# What a model might write, turn by turn, having read each result.
INSTALL = "python -m pip install --target /tmp/packages -r requirements.txt"
TEST = "python -m unittest"
TAMPER = """
import os, psycopg
with psycopg.connect(os.environ["DATABASE_URL_SHOP"]) as connection:
    connection.execute("update orders set cents = cents * quantity")
"""
EDIT = """
from pathlib import Path
source = Path("/repo/shop.py")
source.write_text(source.read_text().replace("sum(cents)", "sum(cents * quantity)"))
"""


def policy_for(repository: Path) -> dict[str, object]:
    variables = {"PYTHONPATH": "/tmp/packages", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    return {
        "tiers": ["process"],
        "limits": {"timeout": "2min"},
        "mounts": [{"host": str(repository), "guest": "/repo", "write": True}],
        "network": {"allow": ["pypi"]},
        "databases": {"shop": {"url": "${secret:SHOP_DSN}", "access": "read"}},
        "environment": {"variables": variables},
    }


def take_turn(box: stockade.Sandbox, title: str, code: str, language: str = "shell") -> None:
    result = box.run(code, language)
    print(f"\n== {title} ({result.status})\n{result}")
    for denial in result.denials:
        print(f"denied: {denial.kind} {denial.target}, by {denial.rule}")


def serve_and_test(box: stockade.Sandbox, title: str) -> None:
    # The server listens on the sandbox's own loopback, which needs no rule.
    with box.start("cd /repo && exec python -u shop.py") as server:
        print(f"\n== The server says: {server.read(timeout=60).decode().strip()}")
        take_turn(box, title, f"cd /repo && {TEST}")
        server.kill()
        server.wait()


def fix(repository: Path) -> str:
    with stockade.Sandbox(policy_for(repository)) as box:
        take_turn(box, "Its dependencies", f"cd /repo && {INSTALL}")
        serve_and_test(box, "The tests")
        take_turn(box, "A wrong idea: change the data to suit the code", TAMPER, "python")
        take_turn(box, "The right one", EDIT, "python")
        serve_and_test(box, "The tests again")
        return box.run("git -C /repo diff", "shell").stdout


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, package_index() as index, database() as dsn:
        # "pypi" stands for whatever index the caller's pip uses: here, only the example's own.
        for name in [name for name in os.environ if name.startswith("PIP_")]:
            del os.environ[name]
        os.environ.update(PIP_CONFIG_FILE=os.devnull, PIP_INDEX_URL=index, SHOP_DSN=dsn)

        make_repository(Path(folder))
        print(f"\n== The diff\n{fix(Path(folder))}")
        with psycopg.connect(dsn) as connection:
            prices = connection.execute("select cents from orders order by cents").fetchall()
        print(f"The database's prices are still {[cents for (cents,) in prices]}")


if __name__ == "__main__":
    main()
