"""What fix_repository.py works on: a repository with a bug, a package index and a database."""

import os
import pwd
import secrets
import shutil
import socket
import subprocess
import tempfile
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psycopg

SHOP = """\
import os
from http.server import BaseHTTPRequestHandler, HTTPServer

import psycopg
from moneyfmt import dollars

QUERY = "select sum(cents) from orders"


class Revenue(BaseHTTPRequestHandler):
    def do_GET(self):
        with psycopg.connect(os.environ["DATABASE_URL_SHOP"]) as connection:
            [cents] = connection.execute(QUERY).fetchone()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(dollars(cents).encode())


server = HTTPServer(("127.0.0.1", 8000), Revenue)
print("listening on port 8000")
server.serve_forever()
"""
TEST_SHOP = """\
import unittest
from urllib.request import urlopen


class RevenueTest(unittest.TestCase):
    def test_every_unit_counts(self):
        with urlopen("http://127.0.0.1:8000") as reply:
            self.assertEqual(reply.read().decode(), "$47.50")
"""
WHEEL = {
    "moneyfmt.py": "def dollars(cents):\n    return f'${cents / 100:,.2f}'\n",
    "moneyfmt-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: moneyfmt\nVersion: 1.0\n",
    "moneyfmt-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
    "moneyfmt-1.0.dist-info/RECORD": "",
}
ORDERS = "create table orders as select * from (values (1000, 4), (750, 1)) as _(cents, quantity)"


def make_repository(folder: Path) -> None:
    (folder / "shop.py").write_text(SHOP)
    (folder / "test_shop.py").write_text(TEST_SHOP)
    (folder / "requirements.txt").write_text("moneyfmt==1.0\n")
    git = ["git", "-C", str(folder), "-c", "user.name=Shop", "-c", "user.email=shop@example.test"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Report the revenue"]):
        subprocess.run(git + command, check=True, capture_output=True, env=_only_path())


def _only_path() -> dict[str, str]:
    return {"PATH": os.environ["PATH"]}


@contextmanager
def package_index() -> Iterator[str]:
    """Serves one package on the loopback, and gives the index's URL."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "moneyfmt").mkdir()
        with zipfile.ZipFile(Path(folder, "moneyfmt/moneyfmt-1.0-py3-none-any.whl"), "w") as wheel:
            for name, text in WHEEL.items():
                wheel.writestr(name, text)
        handler = partial(SimpleHTTPRequestHandler, directory=folder)
        with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            try:
                yield f"http://127.0.0.1:{server.server_port}/"
            finally:
                server.shutdown()


@contextmanager
def database() -> Iterator[str]:
    """Runs a PostgreSQL on the loopback, and gives its owner's URL."""
    # Debian keeps the server's programs off the PATH.
    folders = [os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    pg_ctl = shutil.which("pg_ctl", path=os.pathsep.join(folders))
    if pg_ctl is None:
        raise SystemExit("This example needs PostgreSQL's server: apt install postgresql")
    # PostgreSQL will not run as root.
    user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
    password = secrets.token_hex()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    with tempfile.TemporaryDirectory() as folder:

        def control(*arguments: str) -> None:
            command = [pg_ctl, "--silent", "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, env=_only_path(), check=True)

        if user is not None:
            os.chown(folder, user, -1)
        Path(folder, "password").write_text(password)
        control("init", "-o", "--no-sync -E UTF8 -U shop -A scram-sha-256 --pwfile password")
        control("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k ''")
        try:
            url = f"postgresql://shop:{password}@127.0.0.1:{port}/postgres"
            with psycopg.connect(url) as connection:
                connection.execute(ORDERS)
            yield url
        finally:
            control("stop", "-m", "immediate")
