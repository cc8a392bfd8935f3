#!/bin/sh
# Installs the Consilium binary on Linux or macOS.
#
#   CONSILIUM_DOWNLOAD_URL  the address, or local folder, of a release
#   CONSILIUM_INSTALL_DIR   where the binary goes (default: ~/.local/bin)
set -eu

# Filled in by `npm run release -- --url`.
release_url=''

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

has() {
  command -v "$1" >/dev/null 2>&1
}

detect_target() {
  case $(uname -s) in
    Linux) system=linux ;;
    Darwin) system=darwin ;;
    MINGW* | MSYS* | CYGWIN*) fail "On Windows, run install.ps1 in PowerShell." ;;
    *) fail "There is no binary for $(uname -s). Install the npm package, which runs on Node 18.20 or later." ;;
  esac
  case $(uname -m) in
    x86_64 | amd64) cpu=x64 ;;
    aarch64 | arm64) cpu=arm64 ;;
    *) fail "There is no binary for $(uname -m). Install the npm package, which runs on Node 18.20 or later." ;;
  esac
  # A shell under Rosetta says x86_64 on Apple silicon.
  if [ $system = darwin ] && [ "$(sysctl -n sysctl.proc_translated 2>/dev/null)" = 1 ]; then cpu=arm64; fi
  target=$system-$cpu
  if [ $system = linux ] && ldd --version 2>&1 | grep -q musl; then target=$target-musl; fi
}

fetch() {
  if [ -d "$source" ]; then
    cp -- "$source/$1" "$scratch/$1"
  elif has curl; then
    if [ -t 2 ]; then progress=--progress-bar; else progress=--silent; fi
    curl --fail --location --show-error $progress --connect-timeout 30 --speed-limit 1 --speed-time 30 \
      --output "$scratch/$1" --url "$source/$1"
  elif has wget; then
    wget -q -T 30 -O "$scratch/$1" -- "$source/$1"
  else
    fail "Neither curl nor wget was found. Install one of them."
  fi || fail "Cannot download $source/$1. Check the address and the network."
}

sha256() {
  if has sha256sum; then
    sha256sum
  elif has shasum; then
    shasum -a 256
  else
    fail "Neither sha256sum nor shasum was found, so the download cannot be checked. Install one of them."
  fi
}

fail_to_start() {
  case $1 in
    *libstdc++* | *libgcc*) fix="Install the C++ runtime and try again; on Alpine: apk add libstdc++ libgcc" ;;
    *"Permission denied"*) fix="Set CONSILIUM_INSTALL_DIR to a folder where programs may run (not mounted noexec)." ;;
    *) fix="Install the npm package instead, which runs on Node 18.20 or later." ;;
  esac
  fail "The downloaded binary does not start here, and was not installed." "$(printf '%s\n' "$1" | sed 1q)" "$fix"
}

# Everything happens in a function, so that a script cut short on its way into `sh` does nothing.
main() {
  [ $# -eq 0 ] || fail "install.sh takes no arguments. Set CONSILIUM_DOWNLOAD_URL or CONSILIUM_INSTALL_DIR."
  source=${CONSILIUM_DOWNLOAD_URL:-$release_url}
  [ -n "$source" ] || fail "This script has no release address. Set CONSILIUM_DOWNLOAD_URL to an address or a folder."
  source=${source%/}
  folder=${CONSILIUM_INSTALL_DIR:-$HOME/.local/bin}
  detect_target

  # Beside the destination: the last step is then a rename, and /tmp may forbid running programs.
  { mkdir -p -- "$folder" && folder=$(CDPATH='' cd -- "$folder" && pwd) &&
    scratch=$(mktemp -d "$folder/.consilium.XXXXXX"); } ||
    fail "Cannot write to $folder. Set CONSILIUM_INSTALL_DIR to another folder."
  trap 'rm -rf "$scratch"' EXIT
  trap 'exit 1' HUP INT TERM
  [ ! -d "$folder/consilium" ] || fail "$folder/consilium is a folder. Move it, or set CONSILIUM_INSTALL_DIR."

  fetch SHA256SUMS
  line=$(tr -d '\r' <"$scratch/SHA256SUMS" | grep -E "^[0-9a-f]{64}  consilium-[0-9A-Za-z.+-]+-$target\.tar\.gz\$" | sed 1q)
  [ -n "$line" ] || fail "$source/SHA256SUMS lists no binary for $target. Check the address."
  archive=${line##* }
  fetch "$archive"
  received=$(sha256 <"$scratch/$archive")
  [ "${received%% *}" = "${line%% *}" ] ||
    fail "Wrong checksum for $archive: SHA256SUMS has ${line%% *}, but the download has ${received%% *}." \
      "Nothing was installed. Check the address, and any proxy or mirror on the way."

  tar -xzof "$scratch/$archive" -C "$scratch" consilium
  version=$("$scratch/consilium" --version 2>&1 </dev/null) || fail_to_start "$version"
  mv -f "$scratch/consilium" "$folder/consilium"

  printf 'Installed %s as %s\n' "$version" "$folder/consilium"
  case :$PATH: in
    *:"$folder":*) ;;
    *) printf 'Add it to your PATH: export PATH="%s:%s"\n' "$folder" "\$PATH" ;;
  esac
}

main "$@"
