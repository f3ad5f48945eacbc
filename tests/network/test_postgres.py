"""Ordinary clients work through the PostgreSQL proxy."""

import pytest
from postgres_guest import attempt, connect, url
from postgres_server import run_in

pytestmark = pytest.mark.tiers("linux", reason="WASM guests have no sockets")


@pytest.fixture
def box(make_box, postgres):
    return make_box(postgres.policy())


def test_psql_describes_and_copies(box):
    def guest(commands):
        import subprocess

        arguments = [f"--command={command}" for command in commands]
        done = subprocess.run(["psql", "-X", url(), *arguments], capture_output=True, text=True)
        return [done.stdout, done.stderr]

    described = ["orders", "customers", "events", "early_events", "large_orders", "orders_pkey"]
    lists = (
        "d dt+ di+ dv ds dn+ df+ du+ dT+ dD dx dx+ dp ddp l+ db+ dC do da dP dRp dRs dy dF dO dX"
    )
    commands = [
        *(rf"\d+ {name}" for name in described),
        *(rf"\{name}" for name in lists.split()),
        r"\sf my_report",
        r"\sv large_orders",
        r"\copy (SELECT name FROM customers) TO STDOUT CSV HEADER",
    ]
    result = run_in(box, guest, commands)
    output, errors = result.value
    assert (errors, result.denials) == ("", [])
    assert '"orders_pkey" PRIMARY KEY' in output
    assert "What was sold" in output
    assert output.endswith("name\nAda\nÉmile\n")


def test_psycopg_uses_parameters_cursors_pipelines_and_copy(box):
    def guest():
        with connect() as connection:
            prepared = [
                connection.execute("SELECT %s::int + 1", [n], prepare=True).fetchone()[0]
                for n in range(3)
            ]
            with connection.cursor("rows") as cursor:
                streamed = sum(n for (n,) in cursor.execute("SELECT generate_series(1, 1000)"))
            with connection.pipeline(), connection.transaction():
                cursors = [connection.execute("SELECT %s::text", [word]) for word in "ab"]
            with connection.cursor().copy("COPY customers TO STDOUT") as copy:
                copied = b"".join(copy).decode()
            large = connection.execute("SELECT length(%b)", [bytes(5_000_000)]).fetchone()[0]
            connection.rollback()
            return [prepared, streamed, [one.fetchone()[0] for one in cursors], copied, large]

    result = run_in(box, guest)
    assert result.value == [[1, 2, 3], 500500, ["a", "b"], "1\tAda\n2\tÉmile\n", 5_000_000]
    assert result.denials == []


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_sqlalchemy_reflects_and_pandas_reads(box, driver):
    def guest(driver):
        import pandas
        import sqlalchemy

        address = sqlalchemy.make_url(url()).set(drivername=f"postgresql+{driver}")
        engine = sqlalchemy.create_engine(address, pool_pre_ping=True)
        metadata = sqlalchemy.MetaData()
        metadata.reflect(engine, views=True)
        streaming = engine.execution_options(isolation_level="SERIALIZABLE", stream_results=True)
        return [
            [key.target_fullname for key in metadata.tables["orders"].foreign_keys],
            pandas.read_sql("customers", engine)["name"].tolist(),
            int(pandas.read_sql("SELECT sum(total) FROM orders", streaming)["sum"][0]),
        ]

    result = run_in(box, guest, driver)
    assert result.value == [["customers.id"], ["Ada", "Émile"], 42]
    assert result.denials == []


ENDLESS = "SELECT count(*) FROM generate_series(1, 1e5::int) a, generate_series(1, 1e5::int) b"


def test_a_query_can_be_cancelled(box):
    def guest(sql):
        from concurrent.futures import ThreadPoolExecutor

        with connect(autocommit=True) as busy, connect(autocommit=True) as watcher:
            running = f"SELECT state FROM pg_stat_activity WHERE pid = {busy.info.backend_pid}"
            outcome = ThreadPoolExecutor().submit(attempt, busy, sql)
            while not outcome.done():
                if attempt(watcher, running) == "active":
                    busy.cancel()
            return outcome.result()

    assert run_in(box, guest, ENDLESS).value.startswith("57014")


def test_a_query_ends_with_its_sandbox_even_after_a_reset(box, postgres):
    def guest(sql):
        global busy
        busy = connect(application_name="abandoned", autocommit=True)
        busy.execute("RESET ALL")
        busy.pgconn.send_query(sql.encode())
        with connect(autocommit=True) as watcher:
            running = f"SELECT state FROM pg_stat_activity WHERE pid = {busy.info.backend_pid}"
            while attempt(watcher, running) != "active":
                pass

    count = (
        "SELECT count(*), pg_sleep(0.1) FROM pg_stat_activity WHERE application_name = 'abandoned'"
    )
    run_in(box, guest, ENDLESS)
    assert postgres.ask(count)[0][0] == 1
    box.close()
    assert any(postgres.ask(count)[0][0] == 0 for _ in range(200))


def test_a_large_result_streams(box):
    def guest():
        sql = "COPY (SELECT repeat('x', 99999) FROM generate_series(1, 1000)) TO STDOUT"
        with connect() as connection, connection.cursor().copy(sql) as copy:
            return sum(map(len, copy))

    assert run_in(box, guest).value == 100_000_000
