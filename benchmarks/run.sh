#!/bin/sh
# Installs the peers in a virtualenv of their own, and measures the built checkout beside them.
# An argument picks one benchmark.
set -eu
cd "$(dirname "$0")/.."

venv=build/bench-venv
if [ ! -x $venv/bin/pip ]; then
  for python in "${BENCH_PYTHON:-python3.12}" python3.13 python3 ""; do
    [ -n "$python" ] || {
      echo "pyeryx needs Python 3.12 or later: set BENCH_PYTHON to one" >&2
      exit 1
    }
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 12))' 2>/dev/null && break
  done
  "$python" -m venv $venv
fi
$venv/bin/pip install --quiet --disable-pip-version-check -r benchmarks/requirements.txt
$venv/bin/amla-precompile >/dev/null

# pip has compiled the peers' Python, as it would Stockade's.
$venv/bin/python -m compileall -q python/stockade benchmarks
export STOCKADE_EXECUTABLE="$PWD/build/bin/stockade" PYTHONPATH="$PWD/python:$PWD"
for name in ${1:-compare scale growth fork pools linux network runtimes monitor server}; do
  $venv/bin/python -m "benchmarks.$name"
done
