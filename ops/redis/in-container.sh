#!/bin/sh
# Start Redis on every address of its container. The password is the one that redis-cli reads from $REDISCLI_AUTH, and
# goes in through standard input because every user of the host can read a command line.
set -eu
exec redis-server "$(dirname "$0")/redis.conf" - <<CONFIG
bind * -::*
requirepass "${REDISCLI_AUTH:?}"
CONFIG
