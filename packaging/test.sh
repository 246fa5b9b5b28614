#!/usr/bin/env bash
# Set up whatever is missing, then run the tests: packaging/test.sh [PYTEST OPTIONS]
set -euo pipefail
source "$(dirname "$0")/setup.sh"
prepare "[dev,formats,train]" xvfb xauth
OMP_NUM_THREADS=1 exec pytest --numprocesses auto --maxprocesses 4 --dist loadfile "$@"
