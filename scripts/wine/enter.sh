#!/bin/sh
# enter.sh ROOT [FOLDER PLACE]... -- COMMAND...
# Runs a command in the Debian root, with each FOLDER mounted at its PLACE there. Start it in network, mount and pid
# namespaces of its own: then it reaches only loopback, and no mount or process outlives it.
set -eu
root=$1
shift
mount -t proc proc "$root/proc"
mount --rbind /dev "$root/dev"
mount -t tmpfs tmpfs "$root/tmp"
while [ "$1" != -- ]; do
  mkdir -p "$root$2"
  mount --bind "$1" "$root$2"
  shift 2
done
shift
chroot "$root" ip link set lo up
# Without these two libraries, Wine does not offer to download .NET and a browser.
chroot "$root" env -i PATH=/usr/bin HOME=/root LANG=C.UTF-8 WINEPREFIX=/wine WINEDEBUG=-all XDG_RUNTIME_DIR=/tmp \
  WINEDLLOVERRIDES=mscoree,mshtml= "$@"
