#!/bin/sh
# with-secret.sh FILE COMMAND...: generates FILE on the first start, then runs COMMAND.
set -eu
if [ ! -s "$1" ]; then
    od -An -N20 -tx1 /dev/urandom | tr -d ' \n' >"$1.new"
    # Readable by any user: what guards a secret is which containers mount its volume.
    chmod 644 "$1.new"
    mv "$1.new" "$1"
fi
shift
exec "$@"
