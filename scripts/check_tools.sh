#!/bin/sh
# Names everything that the build needs and this machine lacks, before any slow step starts.
set -u
python=${PYTHON:-python3}
cc=${CC:-cc}
status=0

# lacks WHAT APT_PACKAGES DNF_PACKAGES [ADVICE]
lacks() {
    status=1
    printf 'pqota needs %s. Install with one of:\n' "$1"
    printf '    sudo apt install %s\n    sudo dnf install %s\n' "$2" "$3"
    [ $# -lt 4 ] || printf '    %s\n' "$4"
} >&2

works() { "$@" >/dev/null 2>&1; }

if ! works $python -I -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    lacks "Python 3.11 or later" "python3 python3-dev python3-venv" "python3 python3-devel" \
        "If $python is older and you have another, name it: make demo PYTHON=python3.12"
else
    works $python -I -c 'import ensurepip, venv' ||
        lacks "Python's venv module" python3-venv python3
    works $python -I -c 'import sysconfig; open(sysconfig.get_path("include") + "/Python.h")' ||
        lacks "Python's headers" python3-dev python3-devel
fi

# $cc is unquoted because it may hold arguments, as in CC="ccache gcc".
echo '#include <stdio.h>' | works $cc -E -x c - ||
    lacks "a C compiler and the C library's headers" "gcc libc6-dev" gcc

# The same places as in native/liboqs/build.cmake.
[ -n "${PQOTA_OQS_CRATE:-}" ] ||
    (PATH="${CARGO_HOME:+$CARGO_HOME/bin:}$PATH:${HOME:-}/.cargo/bin" && works cargo --version) ||
    lacks "cargo, to download liboqs" "cargo    (on Debian 12: cargo-web)" cargo \
        "rustup default stable    (needs no root)"

[ $status = 0 ] || echo "Or run it all in containers: docker compose up" >&2
exit $status
