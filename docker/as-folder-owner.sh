#!/bin/sh
# Runs a command, without privileges, as whoever owns the working folder: its output is theirs.
set -eu
if [ "$(id -u)" != 0 ]; then
    exec "$@" # `docker compose run --user` has chosen already
fi
# Root's capabilities were dropped, so it may be unable to look up "." in a private folder.
exec setpriv --reuid "$(stat -c %u "$PWD")" --regid "$(stat -c %g "$PWD")" --clear-groups \
    --inh-caps -all --bounding-set -all -- "$@"
