#!/usr/bin/env bash
# Usage: dist.sh VERSION FOLDER OS/ARCH...
set -euo pipefail
source "$(dirname "$0")/lib.sh"

version=$1
mkdir -p "$2"
out=$(cd "$2" && pwd)
shift 2
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
cp "$root/LICENSE" "$stage"
ln -s mcdns "$stage/kubectl-mcdns"
ln -s mcdns "$stage/kubectl_complete-mcdns"

archives=()
for platform; do
  archive=mcdns_${version}_${platform/\//_}.tar.gz
  say "Building $archive"
  CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} \
    go build -C "$root" -trimpath -ldflags "-s -w -X main.version=$version" -o "$stage/mcdns" ./cmd/mcdns
  tar -C "$stage" -czf "$out/$archive" LICENSE mcdns kubectl-mcdns kubectl_complete-mcdns
  archives+=("$archive")
done

sum=(sha256sum)
have sha256sum || sum=(shasum -a 256)
cd "$out"
"${sum[@]}" "${archives[@]}" >SHA256SUMS
