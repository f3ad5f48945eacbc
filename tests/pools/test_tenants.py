"""On a server, no spare and no snapshot goes from one tenant to another."""

import time

import pytest

import stockade
from tests.pools.test_spares import BIRTH
from tests.serving import Server

pytestmark = pytest.mark.tiers("process", reason="the pool is the same on all four")
KEYS = {"a": "key-of-tenant-a-0123", "b": "key-of-tenant-b-0123"}
TENANTS = {"tenants": {name: {"key": key} for name, key in KEYS.items()}}


def test_a_tenant_gets_none_of_anothers_spares(tier):
    variables = {"STOCKADE_POOL_IDLE": "5min"}
    with Server(policy={"tiers": [tier]}, tenants=TENANTS, variables=variables) as server:

        def was_spare(tenant):
            time.sleep(1)
            asked = time.time()
            return stockade.run(BIRTH, url=server.url, api_key=KEYS[tenant]).value < asked - 0.3

        assert [was_spare(tenant) for tenant in "aaab"] == [False, False, True, False]


def test_each_tenant_has_one_zygote_and_its_clients_get_no_more(tier, installed):
    (installed / "marked.py").write_text("import os; mark = os.urandom(8)")
    policy = {"tiers": [tier], "environment": {"preload": ["marked"]}}
    with Server(policy=policy, tenants=TENANTS) as server:

        def mark(tenant, own=None):
            options = {"policy": own, "url": server.url, "api_key": KEYS[tenant]}
            return stockade.run("import marked; marked.mark", **options).value

        first = mark("a")
        assert first in {mark("a", {"limits": {"memory": "100MB"}}) for _ in range(2)}
        assert mark("b") != first
        own = {"environment": {"variables": {"OWN": "1"}}}
        assert len({first, mark("a", own), mark("a", own)}) == 3
        with pytest.raises(stockade.PolicyError, match="preload"):
            mark("a", {"environment": {"preload": ["json"]}})
