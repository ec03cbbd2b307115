#!/bin/sh
# Runs a command in a network of its own, with no way out. There every host in own-network.hosts is at an address that
# is not loopback's, so clients run unchanged against the providers' real names and reach only the command's servers.
set -eu
hosts="$(cd "$(dirname "$0")" && pwd)/own-network.hosts"
PATH="$PATH:/usr/sbin" QUOTA_WATCH_OWN_NETWORK=1 exec unshare --user --map-root-user --net --mount sh -ec '
  ip link set lo up
  ip address add 192.0.2.1/32 dev lo
  ip address add 192.0.2.2/32 dev lo
  mount --bind "$0" /etc/hosts
  mount --bind /dev/null /etc/resolv.conf
  exec "$@"' "$hosts" "$@"
