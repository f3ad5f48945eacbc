import contextlib
import os
import re

import pytest
import servers
from postgres_server import postgres  # noqa: F401

import stockade

HOST_SETTINGS = re.compile(
    r"(pip|uv|npm_config)_.*|.*_proxy|.*_ca_bundle|ssl_cert_.*|node_extra_ca_certs", re.IGNORECASE
)


@pytest.fixture(autouse=True)
def no_host_settings(monkeypatch, tmp_path):
    """Policies take proxies, authorities and mirrors from the caller's environment."""
    for name in filter(HOST_SETTINGS.fullmatch, list(os.environ)):
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("npm_config_userconfig", str(tmp_path / "user.npmrc"))
    monkeypatch.setenv("npm_config_globalconfig", str(tmp_path / "global.npmrc"))


@pytest.fixture
def stack():
    with contextlib.ExitStack() as entered:
        yield entered


@pytest.fixture
def make_box(tier, stack):
    """Makes sandboxes on the tier under test, and closes them after the test."""

    def make(policy=None, **options):
        options.setdefault("tier", tier)
        return stack.enter_context(stockade.Sandbox(policy, **options))

    return make


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return servers.Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture
def site(stack):
    return stack.enter_context(servers.Site())


@pytest.fixture
def other_site(stack):
    return stack.enter_context(servers.Site())


@pytest.fixture
def tls_site(stack, authority):
    return stack.enter_context(servers.Site(authority))


@pytest.fixture
def other_tls_site(stack, authority):
    return stack.enter_context(servers.Site(authority))


@pytest.fixture(scope="session")
def repositories(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repositories")
    servers.make_repository(folder)
    return folder


@pytest.fixture
def forge(stack, repositories, authority):
    return stack.enter_context(servers.Forge(repositories, authority))


@pytest.fixture
def company_proxy(stack):
    return stack.enter_context(servers.Proxy())
