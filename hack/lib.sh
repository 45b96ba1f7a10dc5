# Shared by the scripts in this folder.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# test/fleet looks for programs in the same place.
cache=${MCDNS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/mcdns}
mkdir -p "$cache/bin"

say() { echo "==> $*" >&2; }

have() {
  local program
  for program; do
    [[ -x ${KUBEBUILDER_ASSETS:-/nonexistent}/$program || -x $cache/bin/$program ]] ||
      command -v "$program" >/dev/null || return 1
  done
}
