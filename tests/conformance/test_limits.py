"""Limits hold, and do not break ordinary programs."""

import os

MEBIBYTE = 1 << 20


def allocate(guest, box, mebibytes):
    return guest.run(
        box,
        "len(b'x' * size)",
        "new Uint8Array(size).fill(1).length",
        inputs={"size": mebibytes * MEBIBYTE},
    )


def test_memory_counts_use_and_not_the_runtime_or_reserved_addresses(make_box, tier, guest):
    box = make_box({"limits": {"memory": "64MiB"}})
    within = allocate(guest, box, 48)
    assert within.value == 48 * MEBIBYTE, str(within)
    most = 512 if tier == "microvm" else 128  # There the figure is the whole machine's.
    assert 48 * MEBIBYTE <= within.usage.peak_memory_bytes < most * MEBIBYTE
    beyond = allocate(guest, box, 128)
    assert beyond.status == "limit"
    assert "limits.memory" in beyond.error.message


def test_freed_memory_can_be_used_again(make_box, guest):
    box = make_box({"limits": {"memory": "64MiB"}})
    assert [allocate(guest, box, 30).status for _ in range(8)] == ["ok"] * 8


def test_each_sandbox_has_its_own_allowance(make_box, guest):
    boxes = [make_box({"limits": {"memory": "64MiB"}}) for _ in range(3)]
    for box in boxes:
        guest.value(box, "kept = b'x' * 40_000_000", "var kept = new Uint8Array(4e7).fill(1)")
    assert [guest.value(box, "len(kept)", "kept.length") for box in boxes] == [40_000_000] * 3


def test_a_fraction_of_a_cpu_is_enforced(make_box, guest):
    box = make_box({"limits": {"cpus": 0.2}})
    usage = guest.run(box, guest.busy_loop, timeout=2).usage
    assert 0 < usage.cpu_ms < 0.3 * usage.wall_ms
    assert guest.value(box, "1 + 1") == 2


def test_the_host_environment_is_hidden_and_stated_variables_are_set(make_box, guest):
    box = make_box({"environment": {"variables": {"COLOUR": "green"}}})
    seen = guest.value(box, "import os; dict(os.environ)", "({...process.env})")
    assert seen["COLOUR"] == "green"
    assert "PYTEST_CURRENT_TEST" not in seen
    assert seen.get("PATH") != os.environ["PATH"]
