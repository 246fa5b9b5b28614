# Sourced by start.sh and test.sh. `prepare EXTRAS PACKAGE...` installs what is missing, activates .venv and compiles the kernels.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 1

WINDOW_PACKAGES=($(<lw_editor/system-packages.txt))

install_system_packages() {
  command -v dpkg-query >/dev/null || return 0
  local missing=() package installed
  # Newer releases rename some packages, which then provide the old name.
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package} ${Provides}\n' | grep '^installed' | tr ', ' '\n')
  for package in "$@"; do
    grep -qxF "$package" <<<"$installed" || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  local as_root=()
  if [ "$(id -u)" != 0 ]; then
    as_root=(sudo -n)
    if ! sudo -n true 2>/dev/null; then
      echo "Some system libraries are missing. Install them, then run this again:" >&2
      echo "  sudo apt-get update && sudo apt-get install -y ${missing[*]}" >&2
      exit 1
    fi
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}"
}

install_packages() {
  local extras=$1 python=${PYTHON:-python3}
  shift
  if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "Python 3.11 or later is needed. Name one with PYTHON=/path/to/python." >&2
    exit 1
  fi
  "$python" -c 'import ensurepip' 2>/dev/null || set -- "$@" python3-venv
  install_system_packages "${WINDOW_PACKAGES[@]}" "$@"
  [ -x .venv/bin/pip ] || "$python" -m venv .venv
  local stamp=".venv/installed$extras"
  if ! cmp -s pyproject.toml "$stamp"; then
    echo "Installing the Python packages into .venv; the first time takes a few minutes."
    .venv/bin/pip install --quiet --constraint packaging/constraints.txt --editable ".$extras"
    cp pyproject.toml "$stamp"
    rm -f .venv/compiled
  fi
  export PATH="$PWD/.venv/bin:$PATH"
}

compile_kernels() {
  [ ! -e .venv/compiled ] || return 0
  echo "Compiling the kernels."
  python -c 'import lw_core; lw_core.frame(lw_core.animate(lw_core.generate(0), 1), 5)'
  touch .venv/compiled
}

prepare() {
  install_packages "$@"
  compile_kernels
}
