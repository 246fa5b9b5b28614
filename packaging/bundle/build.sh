#!/usr/bin/env bash
# Build the Linux bundle in dist/latentworld-editor, and check it through its window.
set -euo pipefail
source "$(dirname "$0")/../setup.sh"
prepare "[bundle,formats]" binutils xvfb xauth
pyinstaller --noconfirm --log-level WARN packaging/bundle/bundle.spec
bundle=dist/latentworld-editor
ln -s lw-editor $bundle/lw
ln -s lw-editor $bundle/lw-check
cp -L LICENSE packaging/register.sh packaging/latentworld-editor.{desktop,svg,xml} $bundle
xvfb-run --auto-servernum --server-args "-screen 0 1920x1080x24" $bundle/lw-check
