#!/bin/sh
# Runs in the Debian root. Installs Wine, and the compiler and source from which build-git.sh makes git.exe.
set -eu
export DEBIAN_FRONTEND=noninteractive
sed -n 's/^deb /deb-src /p' /etc/apt/sources.list >/etc/apt/sources.list.d/source.list
apt-get update -qq
apt-get install -y -qq --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
  wine wine64 iproute2 make xz-utils gcc-mingw-w64-x86-64-win32 libz-mingw-w64-dev
apt-get clean
mkdir -p /usr/src/git
cd /usr/src/git
apt-get source -qq --download-only git
tar -xf git_*.orig.tar.xz --strip-components=1
