#!/usr/bin/env bash
# Uses the release in OUT as a new user would, from outside the checkout. Then it does
# the same with `go install`, which fetches the last commit through a git URL.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

: "${OUT:?}" "${VERSION:?}" "${REPOSITORY:?}"
work=$(mktemp -d)
demo=
trap '[[ -z $demo ]] || kill "$demo"; rm -rf "$work"' EXIT
cd "$work"

fail() { echo "$*" >&2 && exit 1; }

# try_demo runs a program's demo, and makes a call at the URL and with the token that it prints.
try_demo() {
  "$1" demo --listen 127.0.0.1:0 >demo.txt &
  demo=$!
  for _ in {1..300}; do
    grep -q 'TOKEN=' demo.txt && break
    sleep 0.2
  done
  local url token
  url=$(grep -oE 'http://127\.0\.0\.1:[0-9]+' demo.txt | sed -n 1p) || fail "$1 demo printed no URL"
  token=$(grep -oE 'TOKEN=[^ ]+' demo.txt | sed -n '1s/TOKEN=//p') || fail "$1 demo printed no token"
  curl -fsS "$url/api/v1/tools/owner_grants_list" -H "Authorization: Bearer $token" -o reply.json
  grep -q '"permissions"' reply.json || fail "the demo's agent has no grant: $(<reply.json)"
  kill "$demo"
  wait "$demo"
  demo=
}

(cd "$OUT" && sha256sum --quiet -c checksums.txt)

"$root/bin/helm" template grantway "$OUT/grantway-$VERSION.tgz" >chart.yaml
for manifests in chart.yaml "$OUT/install.yaml"; do
  [[ $(grep -cF "$REPOSITORY:$VERSION" "$manifests") == 2 ]] || fail "$manifests must name the image for the operator and for gateways"
done

tar -xzf "$OUT/grantway_${VERSION}_$(go env GOOS)_$(go env GOARCH).tar.gz" --strip-components 1
for program in grantway kubectl-grantway; do
  [[ $("./$program" version) == "grantway $VERSION" ]] || fail "$program is not stamped with $VERSION"
done
try_demo ./grantway

module=github.com/grantway/grantway
GOBIN=$work/installed GOPRIVATE=$module GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=url.file://$root.insteadOf GIT_CONFIG_VALUE_0=https://$module \
  go install "$module/cmd/grantway@$(git -C "$root" rev-parse HEAD)"
try_demo installed/grantway
echo "the archive and $(installed/grantway version) from git both run the demo"
