#!/bin/sh
# A driver for pqota-vehicle on this machine. It keeps the ECUs in the working folder.
set -eu
with_secondary() { exec python3 -S "$(dirname "$0")/agent_secondary.py" "$@"; }

case $1 in
describe)
  echo '{"parallel": true, "secondaries": ["full", "partial"]}' ;;
provision)
  rm -rf primary secondary
  [ $# = 2 ] || with_secondary "$@"
  exec pqota-vehicle provision "$2" --config primary/vehicle.toml ;;
poll)
  [ ! -d secondary ] || with_secondary poll
  exec pqota-vehicle update --config primary/vehicle.toml ;;
relay)
  with_secondary relay ;;
installed)
  image=${2:-primary}/state/current
  [ ! -e "$image" ] || sha256sum <"$image" ;;
*)
  echo "unknown call: $1" >&2
  exit 2 ;;
esac
