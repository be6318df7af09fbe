#!/bin/sh
# Usage: isolate.sh COMMAND...
#
# Runs a command in a network namespace that has only loopback. Several engines
# listen on every address, and have no flag to say otherwise.
set -eu

# shellcheck disable=SC2016 # The inner shell expands it.
up='PATH=$PATH:/usr/sbin:/sbin ip link set lo up'

if [ "$(id -u)" -eq 0 ]; then
	exec unshare --net sh -c "$up"' && exec "$@"' sh "$@"
fi
# The user keeps their id, because Gitea refuses to run as root, and gives up the
# new namespace's capabilities once loopback is up.
exec unshare --net --map-current-user --keep-caps \
	sh -c "$up"' && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"' sh "$@"
