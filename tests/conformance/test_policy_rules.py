"""The policy's rules for tools, from the guest's call to the tool."""

import asyncio
import math
import threading
import time
from dataclasses import dataclass

import pytest
from support import assert_denied

import stockade


@pytest.fixture
def paid():
    return []


@pytest.fixture
def bank(make_box, paid):
    """Makes a sandbox whose one tool, `pay`, has the given rule."""

    def pay(amount=5000, to="acct_1", currency="USD"):
        paid.append(amount)
        return amount

    def make(rule, limits=None, **options):
        return make_box({"tools": {"pay": rule}, "limits": limits or {}}, tools=[pay], **options)

    return make


@pytest.mark.parametrize(
    ("constraint", "allowed", "denied"),
    [
        (">0, <=1000", 1000, 1000.5),
        (">0, <=1000", 0.5, 0),
        ("!=3", 4, 3),
        (["USD", "EUR"], "EUR", "usd"),
        ("startswith:/api/", "/api/x", "/API/x"),
        ({"equals": 1}, 1, True),
        ({"not_in": ["root"]}, "ann", "root"),
        ({"ends_with": "@example.com"}, "a@example.com", "a@example.com.invalid"),
        ({"contains": "b"}, "abc", "ac"),
        ({"matches": "acct_[0-9]+"}, "acct_1", "acct_1\nx"),
        ({"under": "/data"}, "/data/a/../b", "/data/../etc"),
        ({"under": "/data"}, "/data/a", "/database"),
        ({"max_length": 2}, "ab", "abc"),
        ({"each": "<5"}, [1, 4], [1, 5]),
        ({"any_of": ["<0", ">9"]}, 10, 5),
    ],
    ids=str,
)
def test_a_constraint_allows_and_denies(bank, paid, guest, constraint, allowed, denied):
    box = bank({"arguments": {"amount": constraint}})
    assert_denied(guest.call(box, "pay", amount=denied), "tools.pay.arguments.amount")
    assert guest.call(box, "pay", amount=allowed).ok
    assert paid == [allowed]


@pytest.mark.parametrize(
    "arguments",
    [
        {"amount": "5"},
        {"amount": True},
        {"amount": math.nan},
        {"amount": None},
        {"amount": [5]},
        {"amount": 2**64},
        {"amount": {"$type": "int", "value": "5"}},
        {"to": "acct_2"},
        {"Amount": 5},
        {"amount": 5, "AMOUNT": 5000},
    ],
    ids=str,
)
def test_a_constraint_cannot_be_dodged(bank, paid, guest, arguments):
    box = bank({"arguments": {"amount": "<=1000"}})
    is_misspelt = not arguments.keys() <= {"amount", "to"}
    rule = "schema" if is_misspelt else "tools.pay.arguments.amount"
    assert_denied(guest.call(box, "pay", **arguments), rule)
    assert guest.call(box, "pay", amount=5).ok
    assert paid == [5]


def test_an_argument_given_twice_does_not_dodge_a_constraint(bank, paid):
    box = bank({"arguments": {"amount": "<=1000"}})
    assert not box.run("pay(5, amount=5000)").ok
    assert not box.run("pay(5000, amount=5)").ok
    assert_denied(box.run("await pay({amount: 5, amount: 5000})", "js"), "amount")
    assert box.run("await pay({amount: 5000, amount: 5})", "js").ok
    assert paid == [5]


def test_a_missing_argument_does_not_dodge_a_constraint(make_box, guest):
    def send(**fields):
        return fields

    schema = {"type": "object", "properties": {"to": {"type": "string"}}}
    policy = {"tools": {"send": {"arguments": {"to": ["ann"]}}}}
    box = make_box(policy, tools=[stockade.Tool(send, schema=schema)])
    assert_denied(guest.run(box, "await send()"), "arguments.to")
    assert guest.call(box, "send", to="ann").value == {"to": "ann"}


def test_a_nested_default_does_not_dodge_a_constraint(make_box, guest):
    @dataclass
    class Order:
        item: str
        count: int = 99

    def buy(order: Order):
        return order.count

    box = make_box({"tools": {"buy": {"arguments": {"order.count": "<=5"}}}}, tools=[buy])
    assert_denied(guest.call(box, "buy", order={"item": "tea"}), "order.count")
    assert guest.call(box, "buy", order={"item": "tea", "count": 5}).value == 5


def test_with_a_tools_table_an_unlisted_tool_is_denied(make_box, guest):
    tools = [stockade.Tool(lambda: 1, name=name) for name in ("read_a", "write_a")]
    box = make_box({"tools": {"read_*": {}}}, tools=tools)
    assert guest.value(box, "await read_a()") == 1
    assert_denied(guest.run(box, "await write_a()"), "tools")


def test_overlapping_globs_combine(make_box, guest):
    def pay(amount: int):
        return amount

    rules = {"p*": {"arguments": {"amount": ">0"}}, "pay": {"arguments": {"amount": "<9"}}}
    box = make_box({"tools": rules}, tools=[pay])
    assert [guest.call(box, "pay", amount=n).status for n in (0, 5, 9)] == [
        "denied",
        "ok",
        "denied",
    ]


def test_a_rule_for_what_does_not_exist_is_an_error(make_box, bank):
    def pay(amount): ...

    with pytest.raises(stockade.PolicyError, match=r"pya.*pay"):
        make_box({"tools": {"pya": {}}}, tools=[pay])
    with pytest.raises(stockade.PolicyError, match=r"amuont.*amount"):
        bank({"arguments": {"amuont": "<1"}})
    make_box({"tools": {"pya": {"optional": True}}}, tools=[pay])


def test_max_calls_counts_admitted_calls_across_runs_and_resets(bank, paid, guest):
    box = bank({"max_calls": 2, "arguments": {"amount": "<10"}})
    assert_denied(guest.call(box, "pay", amount=10), "amount")
    assert guest.call(box, "pay", amount=1).ok
    assert box.budgets()["pay"]["calls"] == 1
    assert guest.call(box, "pay", amount=2).ok
    box.reset()
    assert_denied(guest.call(box, "pay", amount=3), "tools.pay.max_calls")
    assert paid == [1, 2]


def test_each_sandbox_has_its_own_budgets(bank, guest):
    for box in (bank({"max_calls": 1}), bank({"max_calls": 1})):
        assert [guest.run(box, "await pay(1)").status for _ in range(2)] == ["ok", "denied"]


def test_a_rate_denies_and_then_recovers(bank, guest):
    box = bank({"rate": "2/s"})
    result = guest.run(box, "await pay(1); await pay(2); await pay(3)")
    assert_denied(result, "tools.pay.rate")
    assert [call.outcome for call in result.tool_calls] == ["ok", "ok", "denied"]
    time.sleep(1.1)
    assert guest.value(box, "await pay(4)") == 4


def test_a_total_is_summed_and_cannot_be_refilled(bank, paid, guest):
    box = bank({"total": {"amount": 100}})
    assert guest.call(box, "pay", amount=60).ok
    assert box.budgets()["pay"]["total"] == {"amount": 40}
    for amount in (41, -1, math.nan, "1"):
        assert_denied(guest.call(box, "pay", amount=amount), "tools.pay.total")
    assert guest.call(box, "pay", amount=40).ok
    assert paid == [60, 40]


def test_a_mark_closes_a_tool_for_good(make_box, guest):
    tools = [stockade.Tool(lambda: 1, name=name) for name in ("read_inbox", "send_email")]
    rules = {"read_inbox": {"marks": ["private"]}, "send_email": {"unless_marked": ["private"]}}
    box, other = (make_box({"tools": rules}, tools=tools) for _ in range(2))
    guest.value(box, "await send_email(); await read_inbox()")
    assert_denied(guest.run(box, "await send_email()"), "unless_marked")
    box.reset()
    assert_denied(guest.run(box, "await send_email()"), "unless_marked")
    assert guest.value(other, "await send_email()") == 1


def test_a_mark_is_checked_again_after_an_approval(make_box, guest):
    marked, sent = threading.Event(), []
    tools = [
        stockade.Tool(lambda: marked.set(), name="read_inbox"),
        stockade.Tool(lambda: sent.append(1), name="send_email"),
    ]
    rules = {
        "read_inbox": {"marks": ["private"]},
        "send_email": {"unless_marked": ["private"], "approval": True},
    }
    box = make_box({"tools": rules}, tools=tools, approve=lambda call: marked.wait(10))
    result = guest.run(box, "sending = send_email(); await read_inbox(); await sending")
    assert_denied(result, "unless_marked")
    assert sent == []


def test_reset_clears_variables_and_files(box, guest):
    guest.value(box, "x = 1")
    box.files.write("a", "a")
    box.reset()
    result = guest.run(box, "x")
    assert (result.status, result.state_lost) == ("error", False)
    assert box.files.list() == []


@pytest.mark.parametrize("is_async", [False, True])
def test_approval_resumes_the_run_without_repeating_side_effects(bank, paid, guest, is_async):
    asked = []

    def approve(call):
        asked.append((call.tool, call.arguments))
        return call.arguments["amount"] < 700

    async def approve_async(call):
        await asyncio.sleep(0)
        return approve(call)

    box = bank({"approval": {"amount": ">500"}}, approve=approve_async if is_async else approve)
    result = guest.run(box, "await pay(1); await pay(600); await pay(2); await pay(700)")
    assert_denied(result, "tools.pay.approval")
    assert paid == [1, 600, 2]
    assert asked == [("pay", {"amount": n, "to": "acct_1", "currency": "USD"}) for n in (600, 700)]


@pytest.mark.parametrize(
    "approve",
    [None, lambda call: "no", lambda call: 1, lambda call: None, lambda call: 1 / 0],
    ids=["absent", "text", "one", "none", "raises"],
)
def test_only_true_approves(bank, paid, guest, approve):
    box = bank({"approval": True, "max_calls": 1}, approve=approve)
    assert_denied(guest.run(box, "await pay(1)"), "approval")
    assert (paid, box.budgets()["pay"]["calls"]) == ([], 1)


def test_an_approver_cannot_change_what_was_checked(bank, paid):
    def approve(call):
        call.arguments["amount"] = 9999
        return True

    assert bank({"approval": True}, approve=approve).run("pay(1)").ok
    assert paid == [1]


def test_an_approval_that_comes_too_late_is_a_denial(bank, paid, guest):
    go = threading.Event()
    box = bank({"approval": True}, {"approval": "500ms"}, approve=lambda call: go.wait(10))
    assert_denied(guest.run(box, "await pay(1)"), "approval")
    go.set()
    assert guest.run(box, "await pay(2)").ok
    assert paid == [2]


def test_cancelling_ends_the_wait_for_an_approval(bank, paid, guest):
    def cancel_then_approve(call):
        box.cancel()
        return True

    box = bank({"approval": True}, approve=cancel_then_approve)
    assert guest.run(box, "await pay(1)").status == "cancelled"
    guest.value(box, "1")
    assert paid == []


def test_a_policy_is_read_once_and_reused(make_box, tmp_path):
    path = tmp_path / "policy.json"
    path.write_text('{"environment": {"variables": {"A": "1"}}}')
    policy = stockade.Policy.load(path)
    path.unlink()
    for _ in range(2):
        assert make_box(policy).run("import os; os.environ['A']").value == "1"
    with pytest.raises(stockade.PolicyError, match=r"policy\.json"):
        make_box(path)
