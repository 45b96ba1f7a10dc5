#!/usr/bin/env bash
# Makes sure that Helm and CoreDNS are there for the tests of the manifests.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

have helm coredns && exit 0

if find_conda >/dev/null; then
  from_conda tools "kubernetes-helm=4 coredns" helm coredns
else
  from_source helm helm.sh/helm/v4/cmd/helm@v4.3.2
  from_source coredns github.com/coredns/coredns@v1.14.7
fi
