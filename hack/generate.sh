#!/usr/bin/env bash
# Regenerates code, manifests and the API reference from the Go sources.
# With --verify it writes nothing, and fails if any of them is stale.
set -euo pipefail
cd "$(dirname "$0")/.."

out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
chart=charts/grantway/generated
generated=(api/v1alpha1/zz_generated.deepcopy.go config/crd/bases config/rbac/role.yaml "$chart" docs/api.md)

bin/controller-gen object crd rbac:roleName=grantway-operator paths=./api/... paths=./controllers \
  output:object:dir="$out/api/v1alpha1" output:crd:dir="$out/config/crd/bases" output:rbac:dir="$out/config/rbac"

mkdir -p "$out/$chart/rbac" "$out/docs"
cp -R "$out/config/crd/bases" "$out/$chart/crds"
cp "$out/config/rbac/role.yaml" config/rbac/{service_account,tenant_roles}.yaml "$out/$chart/rbac"

bin/crd-ref-docs --source-path=api --config=hack/api-docs.yaml --renderer=markdown --log-level=ERROR \
  --output-path="$out/docs/api.md"

stale=
for path in "${generated[@]}"; do
  if diff -r "$path" "$out/$path" >/dev/null 2>&1; then
    continue
  elif [[ ${1:-} == --verify ]]; then
    stale+=" $path"
  else
    rm -rf "$path"
    cp -R "$out/$path" "$path"
  fi
done
if [[ -n $stale ]]; then
  echo "stale, run 'make generate':$stale" >&2
  exit 1
fi
