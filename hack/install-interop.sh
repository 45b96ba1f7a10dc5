#!/usr/bin/env bash
# Makes sure that external-dns is there for the interop tests.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

for version in v0.20.0 v0.21.0; do
  from_source "external-dns-$version" "sigs.k8s.io/external-dns@$version"
done
