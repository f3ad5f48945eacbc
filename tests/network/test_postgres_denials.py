"""Nothing writes through the PostgreSQL proxy, and a session survives its denials."""

import json

import pytest
from postgres_guest import Wire, attempt, connect, first_frame, frame
from postgres_server import PASSWORD, run_in

pytestmark = pytest.mark.tiers("linux", reason="WASM guests have no sockets")

# A denied statement, words of the reason, and an allowed twin.
CASES = [
    ("DELETE FROM orders", "DELETE", "TABLE orders"),
    ("SELECT 1; DROP TABLE orders", "DROP", "SELECT 1; SELECT 'DROP TABLE orders'"),
    ("WITH x AS (DELETE FROM orders RETURNING 1) TABLE x", "DELETE", "WITH x AS (SELECT) TABLE x"),
    ("SELECT 1 INTO copied UNION SELECT 2", "SELECT INTO", "SELECT 1 UNION SELECT 2"),
    ("SELECT * FROM (TABLE orders FOR SHARE) o", "locking", "SELECT * FROM (TABLE orders) o"),
    ("COPY orders FROM STDIN", "COPY FROM", "TABLE orders"),
    ("COPY orders TO '{canary}'", "a file", "TABLE orders"),
    ("COPY orders TO PROGRAM 'touch {canary}'", "a program", "TABLE orders"),
    ("EXPLAIN ANALYZE DELETE FROM orders", "DELETE", "EXPLAIN ANALYZE TABLE orders"),
    ("PREPARE p AS DELETE FROM orders", "DELETE", "PREPARE p AS SELECT; EXECUTE p; DEALLOCATE p"),
    (
        "DECLARE c CURSOR WITH HOLD FOR SELECT purge()",
        "purge",
        "DECLARE c CURSOR WITH HOLD FOR SELECT 1; FETCH c; CLOSE c",
    ),
    ("BEGIN READ WRITE", "READ WRITE", "BEGIN READ ONLY; COMMIT"),
    ("SET default_transaction_read_only = off", "changing", "SET default_transaction_read_only=on"),
    ("RESET transaction_read_only", "changing", "RESET ALL"),
    ("SET standard_conforming_strings = off", "changing", "SET standard_conforming_strings = on"),
    ("SET NAMES 'SJIS'", "client_encoding", "SET NAMES 'UTF8'"),
    ("SET search_path = other", "search_path", "SET TIME ZONE 'UTC'"),
    ("SET ROLE by_md5", "role", "DISCARD ALL"),
    (
        "SELECT set_config('transaction_read_only', 'off', false)",
        "changing",
        "SELECT set_config('timezone', 'UTC', false)",
    ),
    ("DO $$BEGIN END$$", "DO", "SELECT $$DO$$"),
    ("CALL anything()", "CALL", "SELECT my_report()"),
    ("SELECT nextval('orders_id_seq')", "nextval", "SELECT last_value FROM orders_id_seq"),
    ("SELECT lo_create(0)", "lo_create", "SELECT pg_catalog.abs(0)"),
    ("SELECT other.my_report()", "other.my_report", "SELECT public.my_report(), other.listed()"),
    ("SELECT o.unlisted FROM orders o", "public.unlisted", "SELECT c.name FROM customers c"),
    ("SELECT (0).pg_sleep", "pg_sleep", "SELECT (0).abs"),
    ("SELECT n.pg_sleep FROM abs(0) n", "pg_sleep", "SELECT n.n FROM abs(0) n"),
    ("SELECT initcap(1)", "public.initcap", "SELECT pg_catalog.initcap('a'), max('a'::citext)"),
    ("SELECT 1 ### 2", "public.combine", "SELECT 1 + 2, 'a'::citext = 'A'"),
    ("SELECT 1::size", "public.to_size", "SELECT 1::price"),
]


@pytest.fixture(autouse=True)
def nothing_changes(postgres):
    before = postgres.state()
    yield
    assert postgres.state() == before
    assert not (postgres.folder / "canary").exists()


@pytest.fixture
def box(make_box, postgres):
    return make_box(postgres.policy(functions=["my_report", "other.listed"]))


def try_each(statements, extended=False):
    with connect(autocommit=True, prepare_threshold=None) as connection:
        return [str(attempt(connection, sql, binary=extended)) for sql in statements]


@pytest.mark.parametrize("extended", [False, True], ids=["simple", "extended"])
def test_each_denial_names_its_reason_and_has_an_allowed_twin(box, postgres, extended):
    denied = [sql.format(canary=postgres.folder / "canary") for sql, _, _ in CASES]
    result = run_in(box, try_each, denied, extended)
    for outcome, (sql, reason, _) in zip(result.value, CASES, strict=True):
        assert outcome.startswith("42501"), sql
        assert reason in outcome, sql
    assert {(one.kind, one.target) for one in result.denials} == {("database", "sales")}

    twins = [twin for _, _, twin in CASES]
    statements = [part for twin in twins for part in twin.split(";")] if extended else twins
    result = run_in(box, try_each, statements, extended)
    assert result.denials == []
    assert [
        outcome for outcome in result.value if outcome[:5].isalnum() and outcome[5:6] == " "
    ] == []


def test_a_denial_fails_a_transaction_as_any_error_does(box):
    def guest():
        wire = Wire()
        steps = ["BEGIN", "SAVEPOINT s", "DELETE FROM orders", "SELECT 1", "DELETE FROM orders"]
        steps += ["ROLLBACK TO s", "SELECT 1", "COMMIT", "DELETE FROM orders"]
        return [wire.say(frame(b"Q", sql.encode() + b"\0")) for sql in steps]

    expected = ["CZT", "CZT", "EZE", "EZE", "EZE", "CZT", "TDCZT", "CZI", "EZI"]
    assert run_in(box, guest).value == expected


def test_a_denial_skips_the_rest_of_a_pipeline_and_no_more(box):
    def guest():
        def run(sql):
            parse = frame(b"P", b"\0" + sql + bytes(3))
            return parse + frame(b"B", bytes(8)) + frame(b"E", bytes(5))

        wire = Wire()
        batch = run(b"SELECT 1") + run(b"DELETE FROM orders") + run(b"SELECT 2") + frame(b"S")
        fast_path = frame(b"F", (957).to_bytes(4, "big") + bytes(6))
        everything = batch + fast_path + run(b"SELECT 3") + frame(b"S")
        return [wire.say(everything), wire.say(b""), wire.say(b"")]

    result = run_in(box, guest)
    assert result.value == ["12DCEZI", "EZI", "12DCZI"]
    assert "fast-path" in result.denials[1].message


def test_an_allowed_function_can_neither_write_nor_unlock_the_session(make_box, postgres):
    box = make_box(postgres.policy(functions=["purge", "unlock"]))
    purge, unlock, after = run_in(
        box, try_each, ["SELECT purge()", "SELECT unlock()", "SELECT purge()"]
    ).value
    assert purge.startswith("25006")
    assert "default_transaction_read_only changed" in unlock
    assert "closed" in after or "lost" in after


def test_a_timeout_can_be_set_unless_the_database_has_one(make_box, postgres, box):
    statements = ["SET statement_timeout = 0", "SHOW statement_timeout"]
    assert run_in(box, try_each, statements).value == ["None", "0"]
    limited = make_box(postgres.policy(postgres.url("options=-cstatement_timeout%3D1min")))
    denial, shown = run_in(limited, try_each, statements).value
    assert ("changing statement_timeout" in denial, shown) == (True, "1min")


def test_only_harmless_startup_parameters_pass(box):
    def guest():
        outcomes = []
        for pair in [b"options\0-csearch_path=other", b"replication\0database", b"TimeZone\0Japan"]:
            wire = Wire(start=False)
            kinds = wire.say(first_frame(3 << 16, b"user\0guest\0" + pair + b"\0\0"))
            outcomes.append(wire.bodies.get("E", kinds.encode()).decode())
        wire.say(frame(b"Q", b"SHOW timezone\0"))
        return [*outcomes[:2], wire.bodies["D"][6:].decode()]

    options, replication, zone = run_in(box, guest).value
    assert "parameter options is not allowed" in options
    assert "parameter replication is not allowed" in replication
    assert zone == "Japan"


def test_huge_and_deep_statements_are_refused_and_the_session_goes_on(box):
    def guest():
        statements = [
            "SELECT '" + "x" * 3_000_000 + "'",
            "SELECT 1" + "+1" * 49_000,
            "SELECT 1" + "+1" * 400_000,
            "SELEC 1",
            "SELECT count(*) FROM orders WHERE id IN (" + ",".join(map(str, range(20_000))) + ")",
        ]
        with connect(autocommit=True) as connection:
            return [str(attempt(connection, sql))[:5] for sql in statements]

    assert run_in(box, guest).value == ["54001", "54001", "54001", "42601", "2"]


def test_malformed_bytes_end_only_their_own_connection(box):
    def guest():
        openings = [b"GET / HTTP/1.1\r\n\r\n", first_frame(2 << 16), first_frame(3 << 16, b"user")]
        openings.append(first_frame(80877102, bytes(8)))
        messages = [frame(b"?"), b"Q\0\0\0\1", b"Q\x7f\xff\xff\xff", frame(b"Q", b"SELECT 1")]
        messages += [frame(b"Q", b"SELECT 1\0;DELETE\0"), frame(b"B", b"x"), frame(b"S", b"x")]
        bystander = Wire()
        kinds = [Wire(start=False).say(data) for data in openings]
        kinds += [Wire().say(data) for data in messages]
        return [kinds, bystander.say(frame(b"Q", b"SELECT 1\0"))]

    result = run_in(box, guest)
    assert result.value == [["E"] * 11, "TDCZI"]
    assert {one.rule for one in result.denials} == {"protocol"}


def test_every_run_of_a_statement_is_logged_and_counted(make_box, postgres, tmp_path):
    def guest():
        with connect(autocommit=True) as connection:
            denied = attempt(connection, "SELECT purge()")
            return [denied, *(attempt(connection, "SELECT 7", prepare=True) for _ in range(4))]

    log = tmp_path / "audit.jsonl"
    box = make_box({**postgres.policy(max_requests=3), "audit": {"path": str(log)}})
    result = run_in(box, guest)
    box.close()
    assert result.value[1:4] == [7, 7, 7]
    rules = ["databases.sales.functions", "databases.sales.max_requests"]
    assert [one.rule for one in result.denials] == rules
    records = [json.loads(line) for line in log.read_text().splitlines()]
    sent = [one["sql"] for one in records if one.get("action") == "statement"]
    assert sent == ["PREPARE _pg3_0 AS SELECT 7", "EXECUTE _pg3_0", "EXECUTE _pg3_0"]
    assert [one["function"] for one in records if "function" in one] == ["public.purge"]
    assert PASSWORD not in log.read_text()


def test_a_denied_parse_pays_for_no_run_of_an_older_statement(make_box, postgres):
    def guest():
        wire, sync = Wire(), frame(b"S")
        parse = frame(b"P", b"s\0SELECT 7\0\0\0") + sync
        run = frame(b"B", b"\0s\0" + bytes(6)) + frame(b"E", bytes(5)) + sync
        return [wire.say(message) for message in (parse, run, parse, run)]

    result = run_in(make_box(postgres.policy(max_requests=1)), guest)
    assert result.value == ["1ZI", "2DCZI", "EZI", "EZI"]
    assert [one.rule for one in result.denials] == ["databases.sales.max_requests"] * 2
