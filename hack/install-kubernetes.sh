#!/usr/bin/env bash
# Makes sure that the Kubernetes programs for the demo and the tests are there.
set -euo pipefail
source "$(dirname "$0")/lib.sh"

version=1.34
setup_envtest=sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3

have kube-apiserver kubectl kube-controller-manager && exit 0

if conda=$(command -v micromamba || command -v mamba || command -v conda); then
  say "Installing Kubernetes $version from conda-forge into $cache"
  prefix=$cache/kubernetes-$version
  if [[ ! -x $prefix/bin/kube-apiserver ]]; then
    rm -rf "$prefix"
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
      "kubernetes-server=$version" "kubernetes-client=$version" >&2
  fi
  ln -sf "$prefix"/bin/{kube-apiserver,kube-controller-manager,kubectl} "$cache/bin"
elif ! have kube-apiserver kubectl; then
  # These have no kube-controller-manager, whose tests are then skipped.
  say "Installing Kubernetes $version through setup-envtest into $cache"
  assets=$(go run "$setup_envtest" use "$version.x" --bin-dir "$cache/envtest" --print path)
  ln -sf "$assets"/{kube-apiserver,kubectl} "$cache/bin"
fi
