#!/bin/sh
# Builds static zkctl archives into dist/. Arguments such as linux/amd64 choose
# the platforms, and VERSION overrides what git describes.
set -eu
cd "$(dirname "$0")/.."

version=${VERSION:-$(git describe --tags --always --dirty 2>/dev/null || echo devel)}
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
case "$*" in *windows/*) command -v zip >/dev/null || { echo "dist: the Windows archives need zip" >&2; exit 1; } ;; esac

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
export CGO_ENABLED=0
go run ./cmd/zkctl/internal/manual "$stage/common"
cp LICENSE docs/zkctl.md "$stage/common"

mkdir -p dist
rm -f dist/zkctl_* dist/SHA256SUMS
for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=zkctl_${version}_${os}_$arch
	cp -R "$stage/common" "$stage/$name"
	GOOS=$os GOARCH=$arch go build -trimpath -o "$stage/$name/" \
		-ldflags "-s -w -X github.com/zkrecipes/zkrecipes/cmd/zkctl/internal/cli.version=$version" ./cmd/zkctl
	if [ "$os" = windows ]; then
		(cd "$stage" && zip -qr - "$name") >"dist/$name.zip"
	else
		tar -czf "dist/$name.tar.gz" -C "$stage" "$name"
	fi
done

cd dist
if command -v sha256sum >/dev/null; then sha256sum zkctl_*; else shasum -a 256 zkctl_*; fi >SHA256SUMS
cat SHA256SUMS
