#!/usr/bin/env bash
# Builds a release into OUT, for `make dist`, which sets VERSION, REPOSITORY, PLATFORMS and BUILD_FLAGS.
set -euo pipefail
cd "$(dirname "$0")/.."

: "${OUT:?}" "${VERSION:?}" "${REPOSITORY:?}"
bin=$PWD/bin
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/out"

# Helm goes first, since it refuses a version that is not SemVer.
cp -R charts/grantway "$work/chart"
sed "s|^  repository: .*|  repository: \"$REPOSITORY\"|" charts/grantway/values.yaml >"$work/chart/values.yaml"
"$bin/helm" package "$work/chart" --version "$VERSION" --app-version "$VERSION" -d "$work/out" >/dev/null

cp -R config "$work/config"
(cd "$work/config/default" && "$bin/kustomize" edit set image "grantway=$REPOSITORY:$VERSION")
"$bin/kustomize" build "$work/config/default" -o "$work/out/install.yaml"

for platform in $PLATFORMS; do
  echo "building $platform" >&2
  os=${platform%/*} arch=${platform#*/} suffix=
  programs=$work/programs/$platform name=grantway_${VERSION}_${os}_$arch
  case $os in
  linux) packages=./cmd/... ;; # the image has them all
  windows) packages=./cmd/grantway suffix=.exe ;;
  *) packages=./cmd/grantway ;;
  esac
  CGO_ENABLED=0 GOOS=$os GOARCH=$arch GOFLAGS="${GOFLAGS:-} ${BUILD_FLAGS:-}" go build -o "$programs/" \
    -ldflags "-s -w -X github.com/grantway/grantway/runtime/protocol.stampedVersion=$VERSION" "$packages"

  mkdir "$work/$name"
  cp LICENSE "$programs/grantway$suffix" "$work/$name"
  ln "$work/$name/grantway$suffix" "$work/$name/kubectl-grantway$suffix"
  tar -czf "$work/out/$name.tar.gz" --owner=0 --group=0 --numeric-owner -C "$work" "$name"

  if [[ $os == linux ]]; then
    "$bin/image" -tag "$REPOSITORY:$VERSION" -arch "$arch" -programs "$programs" -entrypoint /grantway \
      -o "$work/out/grantway-image_${VERSION}_${os}_$arch.tar"
  fi
done

(cd "$work/out" && sha256sum -- *) >"$work/checksums.txt"
mv "$work/checksums.txt" "$work/out"
mkdir -p "$(dirname "$OUT")"
rm -rf "$OUT"
mv "$work/out" "$OUT"
ls "$OUT"
