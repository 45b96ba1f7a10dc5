#!/usr/bin/env bash
# Makes sure that external-dns and moto are there for the interop tests.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

for version in v0.20.0 v0.21.0; do
  from_source "external-dns-$version" "sigs.k8s.io/external-dns@$version"
done

if ! have moto_server; then
  find_conda >/dev/null || { echo "The Route 53 test needs moto_server: install micromamba, or pip install 'moto[server]'." >&2; exit 1; }
  from_conda moto "moto=5.1 flask flask-cors" moto_server
fi
