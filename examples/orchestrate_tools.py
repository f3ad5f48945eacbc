"""An agent pays invoices: its code runs in a sandbox, and its tools run here, under a policy."""

import asyncio
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import stockade


@dataclass
class Invoice:
    vendor_id: int
    amount: float


@dataclass
class Vendor:
    name: str
    account: str


VENDORS = {
    1: Vendor("Birch Paper", "acct_1001"),
    2: Vendor("Cedar Hosting", "acct_1002"),
    3: Vendor("Oak Consulting", "acct_1003"),
}
INVOICES = [Invoice(1, 70.0), Invoice(2, 750.0), Invoice(1, 50.0), Invoice(3, 9000.0)]
sent: list[float] = []


def list_invoices() -> list[Invoice]:
    """List the unpaid invoices."""
    return INVOICES


async def get_vendor(vendor_id: int) -> Vendor:
    """Look up a vendor."""
    await asyncio.sleep(0.05)
    return VENDORS[vendor_id]


def transfer_money(to: str, amount: float, currency: str = "USD") -> str:
    """Send money to an account, and return a receipt."""
    sent.append(amount)
    return f"sent {amount} {currency} to {to}"


def approve(call: stockade.ApprovalRequest) -> bool:
    # A real application would ask a person here. The run's clock stands still meanwhile.
    print(f"approving {call.tool} {call.arguments}")
    return True


# What a model might write, given the prompt.
FETCH_AND_JOIN = """
import asyncio

invoices = await list_invoices()
vendors = await asyncio.gather(*[get_vendor(invoice["vendor_id"]) for invoice in invoices])
accounts = {vendor["name"]: vendor["account"] for vendor in vendors}
owed = dict.fromkeys(accounts, 0)
for invoice, vendor in zip(invoices, vendors):
    owed[vendor["name"]] += invoice["amount"]
owed
"""
PAY = "await transfer_money(to=accounts[name], amount=owed[name])"


def heading(text: str) -> None:
    print(f"\n== {text}", flush=True)


def act(box: stockade.Sandbox) -> None:
    heading("What the model is told")
    print(box.prompt())

    heading("One script fetches and joins the data")
    print(box.run(FETCH_AND_JOIN))

    heading("A small payment is allowed")
    print(box.run(PAY, inputs={"name": "Birch Paper"}))

    heading("A larger one waits for approval")
    print(box.run(PAY, inputs={"name": "Cedar Hosting"}))

    heading("One over the limit is denied")
    denial = box.run(PAY, inputs={"name": "Oak Consulting"}).denials[0]
    print(f"denied by {denial.rule}: {denial.message}")

    heading("An endless loop is stopped, and the variables survive")
    result = box.run("while True: pass", timeout=1)
    print(f"{result.status} after {result.usage.wall_ms:.0f} ms; owed is {box.run('owed')}")

    heading("What really happened")
    print(f"The bank sent {sent}. Budgets left: {box.budgets()}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        # The log's path is relative to the policy file, so it lands in the temporary folder.
        policy = shutil.copy(Path(__file__).with_suffix(".toml"), folder)
        tools = [list_invoices, get_vendor, transfer_money]
        with stockade.Sandbox(policy, tools=tools, approve=approve) as box:
            act(box)
        for command, title in (("show", "The audit trail"), ("verify", "Its hash chain")):
            heading(title)
            log = Path(folder, "audit.jsonl")
            subprocess.run([sys.executable, "-m", "stockade", "audit", command, log], check=True)


if __name__ == "__main__":
    main()
