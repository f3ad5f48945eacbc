"""The PostgreSQL proxy logs in as its URL says, and keeps the password to itself."""

import pytest
import servers
from postgres_guest import connect, psycopg, url
from postgres_server import PASSWORD, run_in

pytestmark = pytest.mark.tiers("linux", reason="WASM guests have no sockets")


@pytest.fixture
def log_in(make_box, postgres):
    """Gives the role and whether TLS is used, or else the error."""

    def guest():
        sql = "SELECT current_user, ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
        try:
            with connect() as connection:
                return list(connection.execute(sql).fetchone())
        except psycopg.OperationalError as error:
            return str(error)

    return lambda address: run_in(make_box(postgres.policy(address)), guest).value


@pytest.mark.parametrize("user", ["by_scram", "by_md5", "by_cleartext", "by_trust"])
def test_each_way_to_log_in_works(log_in, postgres, user):
    assert log_in(postgres.url("sslmode=disable", user)) == [user, False]


def test_a_unix_socket_works(log_in, postgres):
    assert log_in(postgres.url(f"host={postgres.folder}")) == ["by_scram", False]


def test_a_wrong_password_is_explained_and_not_shown(log_in, postgres):
    error = log_in(postgres.url(password="canary-wrong"))
    assert "password authentication failed" in error
    assert "canary-wrong" not in error


def test_the_guest_has_no_credentials(make_box, postgres):
    def guest():
        return url()[::-1]  # Reversed, so that redaction cannot hide a leak.

    given = run_in(make_box(postgres.policy()), guest).value[::-1]
    assert PASSWORD not in given
    assert "by_scram" not in given


def test_the_certificate_is_checked_as_sslmode_says(log_in, postgres, authority, tmp_path):
    stranger = servers.Authority(tmp_path)
    for query in ["", f"sslmode=verify-full&sslrootcert={authority.file}"]:
        assert log_in(postgres.url(query)) == ["by_scram", True]
    for query in [
        "sslmode=verify-full",
        "sslmode=require&sslrootcert=system",
        f"sslmode=require&sslrootcert={stranger.file}",
    ]:
        assert "certificate is not trusted" in log_in(postgres.url(query))


def test_channel_binding_can_be_required_or_left_out(log_in, postgres):
    assert log_in(postgres.url("channel_binding=disable")) == ["by_scram", True]
    assert log_in(postgres.url("channel_binding=require")) == ["by_scram", True]
    assert "no channel binding" in log_in(postgres.url("channel_binding=require", "by_cleartext"))
