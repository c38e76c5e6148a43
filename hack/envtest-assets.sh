#!/usr/bin/env bash
# Prints a folder that holds kube-apiserver, etcd and kubectl, for envtest:
# KUBEBUILDER_ASSETS if set, else from conda-forge if micromamba is present,
# else from setup-envtest.
set -euo pipefail

kubernetes=1.34
root=$(cd "$(dirname "$0")/.." && pwd)
assets=$root/bin/envtest-$kubernetes

if [[ -n ${KUBEBUILDER_ASSETS:-} ]]; then
  for program in kube-apiserver etcd; do
    if [[ ! -x $KUBEBUILDER_ASSETS/$program ]]; then
      echo "KUBEBUILDER_ASSETS ($KUBEBUILDER_ASSETS) holds no $program" >&2
      exit 1
    fi
  done
  echo "$KUBEBUILDER_ASSETS"
elif command -v micromamba >/dev/null; then
  if [[ ! -x $assets/bin/kube-apiserver ]]; then
    micromamba create -q -y -p "$assets" --override-channels -c conda-forge \
      "kubernetes-server=$kubernetes" "kubernetes-client=$kubernetes" >&2
  fi
  # conda-forge's etcd is too old for the API server's streaming lists.
  if [[ ! -x $assets/bin/etcd ]]; then
    go -C "$root/hack/tools" build -o "$assets/bin/etcd" go.etcd.io/etcd/server/v3 >&2
  fi
  echo "$assets/bin"
else
  go -C "$root/hack/tools" tool setup-envtest use "$kubernetes.x" --bin-dir "$root/bin" -p path
fi
