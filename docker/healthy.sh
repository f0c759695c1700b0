#!/bin/bash
# healthy.sh PORT [PATH]: succeeds if this container's server answers 200.
# Bash starts far quicker than Python, and the images need no curl.
set -eu
exec 3<>"/dev/tcp/127.0.0.1/$1"
printf 'GET %s HTTP/1.0\r\nHost: localhost\r\n\r\n' "${2:-/healthz}" >&3
read -r _ status _ <&3
[[ $status == 200 ]]
