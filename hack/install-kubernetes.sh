#!/usr/bin/env bash
# Makes sure that the Kubernetes programs for the demo and the tests are there.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

version=1.34
setup_envtest=sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3

have kube-apiserver kubectl kube-controller-manager && exit 0

if find_conda >/dev/null; then
  from_conda "kubernetes-$version" "kubernetes-server=$version kubernetes-client=$version" kube-apiserver kube-controller-manager kubectl
elif ! have kube-apiserver kubectl; then
  # These have no kube-controller-manager, whose tests are then skipped.
  say "Installing Kubernetes $version through setup-envtest into $cache"
  assets=$(go run "$setup_envtest" use "$version.x" --bin-dir "$cache/envtest" --print path)
  ln -sf "$assets"/{kube-apiserver,kubectl} "$cache/bin"
fi
