#!/usr/bin/env bash
# Set up whatever is missing, then open the editor: packaging/start.sh [FILE]
set -euo pipefail
here=$PWD
source "$(dirname "$0")/setup.sh"
prepare "[formats,maps]"
cd "$here"
exec lw-editor "$@"
