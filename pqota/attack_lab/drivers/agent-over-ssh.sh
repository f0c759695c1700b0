#!/bin/sh
# A driver for pqota-vehicle on a board: agent-over-ssh.sh USER@HOST CALL...
#
# The board needs only sshd, sha256sum and pqota-vehicle on its path. It reaches the lab through a
# tunnel, and its own settings and slots are not touched. PQOTA_LAB_SSH replaces the word "ssh".
set -eu
[ $# -ge 2 ] || { echo "name the board, as in 'agent-over-ssh root@board'" >&2; exit 2; }
board=$1 ecu='"$HOME"/.cache/pqota-lab'
connect() { ${PQOTA_LAB_SSH:-ssh} -o BatchMode=yes -S control "$@"; }
on_board() { connect -- "$board" "$1"; }

case $2 in
describe)
  echo '{"parallel": false}' ;;
provision)
  # One connection serves the whole trial, and the lab ends it.
  connect -M -N -o ControlPersist=no -- "$board" &
  until [ -S control ]; do kill -0 $! 2>/dev/null || exit 1; sleep 0.05; done
  lab=$(sed -n 's|^  "url": "http://\(.*\)",$|\1|p' "$3")
  port=$(connect -O forward -R "127.0.0.1:0:$lab" -- "$board")
  sed "s|^  \"url\": .*|  \"url\": \"http://127.0.0.1:$port\",|" "$3" | on_board "
    rm -rf $ecu && mkdir -p $ecu && cd $ecu && cat >car.json &&
    no_proxy=127.0.0.1 pqota-vehicle provision car.json --config vehicle.toml" ;;
poll)
  on_board "no_proxy=127.0.0.1 pqota-vehicle update --config $ecu/vehicle.toml" ;;
installed)
  on_board "cd $ecu/state && if [ -e current ]; then sha256sum current; fi" ;;
*)
  echo "unknown call: $2" >&2
  exit 2 ;;
esac
