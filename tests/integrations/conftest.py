import os

import pytest

os.environ.update(
    LANGSMITH_TRACING="false",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    HF_HUB_OFFLINE="1",
    SWE_REX_LOG_STREAM_LEVEL="ERROR",
)


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.allow_hosts(["127.0.0.1"]))


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


class Bank:
    """Each scripted model first pays too much, and pays less once it has read why that failed."""

    def __init__(self):
        self.sent = []
        self.policy = {"tools": {"pay": {"arguments": {"amount": "<=100"}}}}

    def pay(self, to: str, amount: int) -> str:
        """Sends money."""
        self.sent.append(amount)
        return f"sent {amount} to {to}"

    def next_amount(self, conversation):
        """None once it has paid."""
        if "sent 100 to bob" in str(conversation):
            return None
        return 100 if "but it is 500" in str(conversation) else 500

    def next_code(self, conversation):
        amount = self.next_amount(conversation)
        return amount and f"print(pay(to='bob', amount={amount}))"

    def next_command(self, conversation):
        amount = self.next_amount(conversation)
        return amount and f"tool pay --to bob --amount {amount}"

    def check(self, events):
        calls = [one["event"] for one in events if one["event"] in ("denied", "tool.call")]
        assert (calls, self.sent) == (["denied", "tool.call"], [100])


@pytest.fixture
def bank():
    return Bank()
