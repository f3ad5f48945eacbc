"""A real PostgreSQL on the loopback, and a way to run a test's function as its guest."""

import inspect
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import textwrap
from pathlib import Path

import psycopg
import pytest

PASSWORD = "canary-pa55word"

# The proxy logs in as a superuser, so that nothing but the proxy stands in a guest's way.
SCHEMA = f"""
CREATE ROLE by_scram LOGIN SUPERUSER PASSWORD '{PASSWORD}';
CREATE ROLE by_cleartext LOGIN PASSWORD '{PASSWORD}';
CREATE ROLE by_trust LOGIN;
SET password_encryption = md5;
CREATE ROLE by_md5 LOGIN PASSWORD '{PASSWORD}';

CREATE EXTENSION citext;
CREATE TYPE size AS ENUM ('small', 'large');
CREATE DOMAIN price AS numeric CHECK (VALUE >= 0);
CREATE TABLE customers (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text UNIQUE);
CREATE TABLE orders (
    id serial PRIMARY KEY, customer int REFERENCES customers, total price, size size);
CREATE INDEX ON orders (total);
CREATE TABLE events (day date) PARTITION BY RANGE (day);
CREATE TABLE early_events PARTITION OF events DEFAULT;
CREATE VIEW large_orders AS SELECT * FROM orders WHERE size = 'large';
COMMENT ON TABLE orders IS 'What was sold';
INSERT INTO customers (name) VALUES ('Ada'), ('Émile');
INSERT INTO orders (customer, total, size) VALUES (1, 10, 'small'), (2, 32, 'large');

CREATE SCHEMA other;
CREATE FUNCTION my_report() RETURNS int LANGUAGE sql AS 'SELECT 42';
CREATE FUNCTION other.my_report() RETURNS int LANGUAGE sql AS 'SELECT 43';
CREATE FUNCTION other.listed() RETURNS int LANGUAGE sql AS 'SELECT 44';
CREATE FUNCTION unlisted(orders) RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION initcap(int) RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE FUNCTION combine(int, int) RETURNS int LANGUAGE sql AS 'SELECT 1';
CREATE OPERATOR ### (FUNCTION = combine, LEFTARG = int, RIGHTARG = int);
CREATE FUNCTION to_size(int) RETURNS size LANGUAGE sql AS $$SELECT 'small'::size$$;
CREATE CAST (int AS size) WITH FUNCTION to_size;
CREATE FUNCTION purge() RETURNS void LANGUAGE sql AS 'DELETE FROM orders';
CREATE FUNCTION unlock() RETURNS text LANGUAGE sql
    AS $$SELECT set_config('default_transaction_read_only', 'off', false)$$;
"""

ACCESS = """
local all owner trust
local all by_scram scram-sha-256
host all by_scram 127.0.0.1/32 scram-sha-256
host all by_md5 127.0.0.1/32 md5
host all by_cleartext 127.0.0.1/32 password
host all by_trust 127.0.0.1/32 trust
"""


class Postgres:
    def __init__(self, programs, folder, authority):
        self.folder = folder
        data = folder / "data"
        account = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        identity = {"user": account.pw_uid, "group": account.pw_gid} if account else {}
        shutil.copy(authority.certificate, folder)
        Path(shutil.copy(authority.key, folder)).chmod(0o600)
        for path in [folder, *folder.iterdir()] if account else []:
            os.chown(path, account.pw_uid, account.pw_gid)

        initdb = [programs / "initdb", "--no-sync", "--no-locale", "-EUTF8", "-Uowner", data]
        subprocess.run(initdb, cwd=folder, check=True, capture_output=True, **identity)
        (data / "pg_hba.conf").write_text(ACCESS)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        settings = {
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": folder,
            "fsync": "off",
            "shared_buffers": "16MB",
            "ssl": "on",
            "ssl_cert_file": folder / authority.certificate.name,
            "ssl_key_file": folder / authority.key.name,
        }
        options = " ".join(f"-c {name}={value}" for name, value in settings.items())
        start = [
            programs / "pg_ctl",
            "start",
            "-w",
            "-D",
            data,
            "-l",
            folder / "log",
            "-o",
            options,
        ]
        subprocess.run(start, cwd=folder, check=True, capture_output=True, **identity)
        self.stop = lambda: subprocess.run(
            [programs / "pg_ctl", "stop", "-m", "immediate", "-D", data],
            cwd=folder,
            check=True,
            capture_output=True,
            **identity,
        )

    def ask(self, sql):
        """Runs SQL as the database's owner, past the proxy."""
        with psycopg.connect(
            host=str(self.folder), port=self.port, user="owner", dbname="postgres", autocommit=True
        ) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else None

    def state(self):
        return self.ask(
            """SELECT (SELECT array_agg(o::text ORDER BY id) FROM orders o),
                      (SELECT last_value FROM orders_id_seq), (SELECT count(*) FROM pg_class),
                      (SELECT count(*) FROM pg_largeobject_metadata)"""
        )

    def url(self, query="", user="by_scram", password=PASSWORD):
        return f"postgresql://{user}:{password}@127.0.0.1:{self.port}/postgres?{query}"

    def policy(self, url=None, **keys):
        return {"databases": {"sales": {"url": url or self.url(), **keys}}}


@pytest.fixture(scope="session")
def postgres(authority):
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    # Not in pytest's folder, which an ordinary user cannot enter when root made it.
    with tempfile.TemporaryDirectory(prefix="stockade-postgres-") as folder:
        server = Postgres(found[-1].parent, Path(folder), authority)
        try:
            server.ask(SCHEMA)
            yield server
        finally:
            server.stop()


PRELUDE = Path(__file__).with_name("postgres_guest.py").read_text()


def run_in(box, function, *arguments):
    """Calls a function in the guest, where it has the names of postgres_guest.py."""
    source = textwrap.dedent(inspect.getsource(function))
    result = box.run(f"{PRELUDE}\n{source}\n{function.__name__}(*{arguments!r})", timeout=90)
    assert result.ok, str(result)
    return result
