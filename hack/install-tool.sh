#!/usr/bin/env bash
# Installs one pinned tool into bin/: from conda-forge if micromamba is present,
# else from its Go source.
set -euo pipefail

tool=${1:?usage: install-tool.sh golangci-lint|helm|kubectl|kustomize|node|npm|shellcheck}
bin=$(cd "$(dirname "$0")/.." && pwd)/bin

case $tool in
golangci-lint) conda=golangci-lint=2.12.2 source=github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2 ;;
helm) conda=kubernetes-helm=4.2.0 source=helm.sh/helm/v4/cmd/helm@v4.2.0 ;;
kubectl) conda=kubernetes-client=1.34 source= ;;
kustomize) conda=kustomize=5.8.1 source=sigs.k8s.io/kustomize/kustomize/v5@v5.8.1 ;;
node | npm) conda=nodejs=26.10.0 source= ;;
shellcheck) conda=shellcheck=0.11.0 source= ;;
*) echo "unknown tool: $tool" >&2 && exit 2 ;;
esac

mkdir -p "$bin"
rm -f "$bin/$tool"
if command -v micromamba >/dev/null; then
  micromamba create --always-copy -q -y -p "$bin/conda/$tool" --override-channels -c conda-forge "$conda"
  ln -s "conda/$tool/bin/$tool" "$bin/$tool"
  touch "$bin/$tool" # It has its package's date, which make would take as stale.
elif [[ -n $source ]]; then
  GOBIN=$bin go install "$source"
elif installed=$(command -v "$tool"); then
  ln -s "$installed" "$bin/$tool"
else
  echo "install $tool with your package manager, or install micromamba" >&2
  exit 1
fi
