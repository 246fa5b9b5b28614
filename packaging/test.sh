#!/usr/bin/env bash
# Set up whatever is missing, then run the tests: packaging/test.sh [PYTEST OPTIONS]
set -euo pipefail
source "$(dirname "$0")/setup.sh"
prepare "[dev,formats,train]" xvfb xauth
exec pytest "$@"
