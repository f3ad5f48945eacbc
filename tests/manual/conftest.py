import contextlib

import pytest

from tests.manual import stand_ins
from tests.manual.reader import Reader
from tests.network import servers


@pytest.fixture
def proxy():
    """It looks no name up, so a snippet that names a real host gets no further."""
    with servers.Proxy() as started:
        yield started


@pytest.fixture
def reader(executable, tmp_path, proxy, monkeypatch):
    with contextlib.ExitStack() as cleanup:
        made = Reader(executable, tmp_path, cleanup, proxy)
        monkeypatch.chdir(made.project)
        yield made


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return stand_ins.Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def web(reader, proxy, authority):
    with stand_ins.Web(authority) as started:
        proxy.routes = {f"{host}:443": started.port for host in stand_ins.HOSTS}
        reader.variables.update(SSL_CERT_FILE=authority.file, GITHUB_TOKEN="github-canary")
        yield started
