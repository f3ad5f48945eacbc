"""A tool that leaves a mark outside Stockade, and the check of those marks against the log."""

import collections
import json
import os
import subprocess
from pathlib import Path

# Each call of a run has a token of its own, so a call or a run that is repeated shows.
CALLS = {
    "python": "import asyncio\nawait asyncio.gather(*(act(f'{run}-{n}') for n in range(8)))\n8",
    "javascript": "await Promise.all([...'01234567'].map(n => act({token: run + n}))); 8",
}


class Ledger:
    def __init__(self, folder, log=None):
        self.marks = Path(folder, "marks")
        self.log = Path(log or Path(folder, "audit.jsonl"))
        self.policy = {"audit": {"path": str(self.log)}}
        self._file = os.open(self.marks, os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def act(self, token: str) -> None:
        os.write(self._file, f"{token}\n".encode())

    def call_eight(self, box, language="python"):
        return box.run(CALLS[language], language, inputs={"run": os.urandom(8).hex()})

    def check(self, executable):
        """No tool ran unrecorded or twice, and the log is sound. Gives how many ran."""
        shown = subprocess.run(
            [executable, "audit", "show", "--json", self.log], capture_output=True, text=True
        )
        assert shown.returncode == 0, shown.stderr
        records = map(json.loads, shown.stdout.splitlines())
        logged = {one["arguments"]["token"] for one in records if one["event"] == "tool.call"}
        marks = collections.Counter(self.marks.read_text().split())
        assert marks.keys() - logged == set()
        assert [token for token, count in marks.items() if count > 1] == []
        return len(marks)
