#!/usr/bin/env bash
# Regenerates code, manifests and the API and error references from the Go sources.
# With --verify it writes nothing, and fails if any of them is stale.
set -euo pipefail
cd "$(dirname "$0")/.."

out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
chart=charts/grantway/generated
mode=${1:-} stale=

# settle moves what has changed from $out into the checkout, or notes it as stale.
settle() {
  for path; do
    if diff -r "$path" "$out/$path" >/dev/null 2>&1; then
      continue
    elif [[ $mode == --verify ]]; then
      stale+=" $path"
    else
      rm -rf "$path"
      cp -R "$out/$path" "$path"
    fi
  done
}

bin/controller-gen object crd rbac:roleName=grantway-operator paths=./api/... paths=./controllers \
  output:object:dir="$out/api/v1alpha1" output:crd:dir="$out/config/crd/bases" output:rbac:dir="$out/config/rbac"

mkdir -p "$out/$chart/rbac" "$out/docs"
cp -R "$out/config/crd/bases" "$out/$chart/crds"
cp "$out/config/rbac/role.yaml" config/rbac/{service_account,tenant_roles}.yaml "$out/$chart/rbac"

bin/crd-ref-docs --source-path=api --config=hack/api-docs.yaml --renderer=markdown --log-level=ERROR \
  --output-path="$out/api.md"
# crd-ref-docs prints a rule on a list's items as a Go struct. The field's description says the same in words.
sed 's|items:XValidation: .*<nil>\\} <br />||' "$out/api.md" >"$out/docs/api.md"
settle api/v1alpha1/zz_generated.deepcopy.go config/crd/bases config/rbac/role.yaml "$chart" docs/api.md

# This compiles the API's package, so it comes after that package's generated code.
go run ./hack/errordocs runtime/fault/fault.go >"$out/docs/errors.md"
settle docs/errors.md

if [[ -n $stale ]]; then
  echo "stale, run 'make generate':$stale" >&2
  exit 1
fi
