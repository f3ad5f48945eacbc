"""Runs what `make fuzzers` builds: briefly and repeatably, or for STOCKADE_FUZZ_SECONDS."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.fuzz.seeds import SEEDS

HERE = Path(__file__).parent
BUILD = HERE.parents[1] / "build/address/tests/fuzz"
SECONDS = int(os.environ.get("STOCKADE_FUZZ_SECONDS", "0"))
RUNS = 5000


def test_every_fuzzer_has_seeds():
    assert {source.stem for source in HERE.glob("*.cc")} == SEEDS.keys()


@pytest.mark.timeout(SECONDS + 600)
@pytest.mark.parametrize("name", SEEDS)
def test_no_input_breaks_the_parser(name, tmp_path):
    # A long run goes on from what earlier ones have learned.
    corpus = BUILD / "corpus" / name if SECONDS else tmp_path / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]()):
        (corpus / f"seed-{number}").write_bytes(seed)
    options = [f"-max_total_time={SECONDS}"] if SECONDS else ["-seed=1", f"-runs={RUNS}"]
    options += ["-max_len=8192", "-timeout=60", f"-artifact_prefix={BUILD}/{name}-"]

    done = subprocess.run(
        [BUILD / f"fuzz_{name}", *options, corpus],
        env={**os.environ, "TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
        errors="replace",
    )

    assert done.returncode == 0, done.stderr[-8000:]
    last = re.search(r"^#(\d+)\s+DONE.*", done.stderr, re.MULTILINE)
    print(name, last[0])
    assert int(last[1]) >= RUNS
