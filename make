#!/bin/sh
# Runs make in this folder, on a system that may not have it yet.
set -eu
cd "$(dirname "$0")"
command -v make >/dev/null || sh tools/prerequisites.sh install build make
exec make "$@"
