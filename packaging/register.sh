#!/usr/bin/env bash
# Add the editor to this user's application menu, and open .lws files with it: register.sh [PATH_OF_LW_EDITOR]
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
editor=${1:-$here/lw-editor}
[ -x "$editor" ] || { echo "$editor is not a program. Give the path of lw-editor." >&2; exit 1; }
editor=$(realpath --no-symlinks "$editor")
data=${XDG_DATA_HOME:-$HOME/.local/share}
install -D -m 644 "$here/latentworld-editor.svg" "$data/icons/hicolor/scalable/apps/latentworld-editor.svg"
install -D -m 644 "$here/latentworld-editor.xml" "$data/mime/packages/latentworld-editor.xml"
mkdir -p "$data/applications"
{ grep -v '^Exec=' "$here/latentworld-editor.desktop"; printf 'Exec="%s" %%f\n' "$editor"; } \
  >"$data/applications/latentworld-editor.desktop"
if command -v update-mime-database >/dev/null; then update-mime-database "$data/mime"; fi
if command -v update-desktop-database >/dev/null; then update-desktop-database "$data/applications"; fi
