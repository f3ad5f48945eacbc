"""A sandbox that starts in WASM, and moves behind a runtime's wall when it has to."""

import pytest

import stockade

pytestmark = pytest.mark.tiers("docker", "gvisor", "microvm", reason="they have a runtime")


@pytest.mark.timeout(600)
def test_importing_pandas_moves_it_with_its_variables_files_and_budgets(tier, tmp_path):
    def prices() -> list[int]:
        return [3, 4]

    policy = {
        "tiers": ["wasm", tier],
        "limits": {"timeout": "5min"},
        "tools": {"prices": {"max_calls": 2}},
        "mounts": [{"host": str(tmp_path), "guest": "/out", "write": True}],
    }
    with stockade.Sandbox(policy, tools=[prices]) as box:
        first = box.run("early = prices(); open('in.csv', 'w').write('n\\n1\\n2\\n')")
        second = box.run(
            "import pandas\n"
            "frame = pandas.read_csv('in.csv').assign(a=early, b=prices())\n"
            "frame.to_csv('/out/all.csv', index=False)"
        )
        assert (first.tier, second.tier, second.status) == ("wasm", tier, "ok"), str(second)
        assert (tmp_path / "all.csv").read_text() == "n,a,b\n1,3,3\n2,4,4\n"
        assert box.run("prices()").status == "denied"
        (move,) = (event for event in box.events() if event["event"] == "sandbox.move")
        assert (move["to"], move["reason"], move["left_behind"]) == (tier, "pandas", [])
