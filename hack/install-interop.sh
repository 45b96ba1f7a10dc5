#!/usr/bin/env bash
# Makes sure that external-dns is there for the interop tests.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

for version in v0.20.0 v0.21.0; do
  have "external-dns-$version" && continue
  say "Building external-dns $version, which takes several minutes"
  GOBIN=$cache/external-dns-$version go install "sigs.k8s.io/external-dns@$version"
  ln -sf "$cache/external-dns-$version/external-dns" "$cache/bin/external-dns-$version"
done
