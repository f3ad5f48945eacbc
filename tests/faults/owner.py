"""Calls tools from fresh and lasting sandboxes until its input ends, whatever is killed meanwhile.

Its parent adopts all that is orphaned, and ends only once all of that has.
"""

import contextlib
import ctypes
import itertools
import os
import select
import sys

import stockade
from tests.faults.ledger import CALLS, Ledger

SET_CHILD_SUBREAPER = 36


def work(folder, tier):
    ledger = Ledger(folder)

    def open_box():
        return stockade.Sandbox(ledger.policy, tools=[ledger.act], tier=tier)

    for language in itertools.cycle(CALLS):
        if select.select([sys.stdin], [], [], 0)[0]:
            break
        with contextlib.suppress(stockade.StockadeError), open_box() as box:
            for _ in range(3):
                result = ledger.call_eight(box, language)
                assert result.value == 8 or result.status == "killed", result
    with open_box() as box:
        assert ledger.call_eight(box).value == 8
    print("recovered", flush=True)


if __name__ == "__main__":
    assert ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    if owner := os.fork():
        print(owner, flush=True)
        os.waitpid(owner, 0)
        print("ended", flush=True)
        with contextlib.suppress(ChildProcessError):
            while True:
                os.wait()
    else:
        work(*sys.argv[1:])
