#!/usr/bin/env bash
# Makes sure that PowerDNS, BIND and promtool are there for the tests.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

have pdns_server sqlite3 named promtool && exit 0
if ! command -v apt-get >/dev/null; then
  echo "The provider tests need pdns_server with its SQLite backend, sqlite3 and named on PATH, and the alerts' promtool. They are skipped." >&2
  exit 0
fi

# Unpacked, not installed: that needs no root and starts no service on port 53.
say "Unpacking PowerDNS, BIND and promtool from Debian's packages into $cache"
tree=$cache/debian
debs=$(mktemp -d)
trap 'rm -rf "$debs"' EXIT
mkdir -p "$debs/lists/partial" "$tree"
apt=(apt-get -qq -o "Dir::State::Lists=$debs/lists" -o "Dir::Cache=$debs" -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
wanted=(pdns-server pdns-backend-sqlite3 sqlite3 bind9)
# Later releases of Debian have promtool in a package of its own.
promtool=promtool
"${apt[@]}" --simulate install promtool >/dev/null 2>&1 || promtool=prometheus
mapfile -t missing < <("${apt[@]}" --simulate install --no-install-recommends "${wanted[@]}" | awk '$1 == "Inst" { print $2 }')
(cd "$debs" && "${apt[@]}" download "$promtool" "${wanted[@]}" "${missing[@]}")
for deb in "$debs"/*.deb; do dpkg -x "$deb" "$tree"; done

modules=$(dirname "$(find "$tree" -name libgsqlite3backend.so)")
libraries=$(dirname "$modules")
wrap() {
  printf '#!/bin/sh\nLD_LIBRARY_PATH=%q exec %s "$@"\n' "$libraries:${libraries/\/usr\/lib\//\/lib\/}" "$(printf '%q ' "${@:2}")" >"$cache/bin/$1"
  chmod +x "$cache/bin/$1"
}
wrap promtool "$tree/usr/bin/promtool"
wrap sqlite3 "$tree/usr/bin/sqlite3"
wrap pdns_server "$tree/usr/sbin/pdns_server" "--module-dir=$modules"
wrap named "$tree/usr/sbin/named"
